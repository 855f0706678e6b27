#include "core/export/to_onnx.h"

#include "core/export/opset_adapters.h"
#include "core/graph/graph_resolver.h"
#include "core/graph/opsets.h"
#include "core/graph/prune.h"
#include "core/graph/unique_names.h"
#include "core/onnx/schemas.h"
#include "core/shapes/inference.h"
#include "core/support/scoped_value.h"

namespace opscope {
namespace {

using namespace rewrite;

/// A node that an opset cannot express.
struct OpsetConversionError {
    NodeId node;
    std::string reason;
};

/// Copies a model node by node, applying the adapters from each node's opset to the target opset.
class OnnxExporter : public Emitter {
public:
    /// If `checkedNode` is not `noId`, conversion errors of all other nodes are ignored.
    OnnxExporter(const Model& original, const std::vector<ValueType>& types, int opset, NodeId checkedNode = noId)
        : Emitter(opset),
          original_(original),
          types_(types),
          opset_(opset),
          checkedNode_(checkedNode),
          copies_(original.values.size()) {
        for (const Opset& imported : original.opsets)
            if (!imported.domain.empty()) import(imported.domain, imported.version);
    }

    Model run() && {
        for (const Term output : copyGraph(mainGraph)) model_.graphs[mainGraph].outputs.push_back(output.id);
        for (const ValueId output : original_.getMainGraph().outputs) {
            const bool isDeclared =
                original_.values[output].type.dimensions || original_.values[output].type.containedType;
            model_.values[copies_[output].id].type = isDeclared ? original_.values[output].type : types_[output];
        }
        return finalizeModel();
    }

    Model run(const SubgraphSpec& spec) && {
        for (const auto& [input, type] : spec.inputs) {
            copies_[input] = addParameter(SymbolicInfo::fromType(type));
            model_.values[copies_[input].id].type = type;
        }
        for (const auto& [id, tensor] : spec.constants) copies_[id] = addConstant(tensor);
        for (ValueId id = 0; id < std::ssize(copies_); ++id)
            if (copies_[id]) originalNames_[copies_[id].id] = original_.values[id].name;
        for (const NodeId node : spec.nodes) copyNode(node);
        for (const auto& [output, type] : spec.outputs) {
            const Term term = toGraphOutput(getCopy(output));
            model_.graphs[mainGraph].outputs.push_back(term.id);
            model_.values[term.id].type = type;
        }
        model_.precision = original_.precision;
        model_.allowsNewerOpset = original_.allowsNewerOpset;
        return finalizeModel();
    }

private:
    Model finalizeModel() {
        model_.files = original_.files;
        model_.metadata = original_.metadata;
        model_.graphs[mainGraph].name = original_.getMainGraph().name.empty() ? "main" : original_.getMainGraph().name;
        pruneModel(model_, [](const Node& node) { return node.name.empty(); });
        assignUniqueNames();
        resolveGraph(model_);
        return std::move(model_);
    }

    Term getCopy(ValueId id) {
        if (id == noId) return {};
        if (!copies_[id]) {
            if (!original_.values[id].weight)
                fail("the tensor \"{}\" is read before any node produces it", original_.values[id].name);
            // Add the weight to the main graph, where it is visible to every subgraph.
            const ScopedValue graphScope(graph_, mainGraph);
            copies_[id] = addConstant(original_.values[id].weight);
            if (!original_.isInternal(id)) originalNames_[copies_[id].id] = original_.values[id].name;
        }
        return copies_[id];
    }

    Terms copyGraph(GraphId id) {
        for (const ValueId input : original_.graphs[id].inputs) {
            const Value& value = original_.values[input];
            const bool isPaddle = original_.opsets.empty();
            // Other tools need names for dynamic dimensions. A Paddle loop-carried variable may start with a different
            // rank.
            ValueType type = isPaddle && id == mainGraph ? types_[input] : value.type;
            if (isPaddle && id != mainGraph && !original_.graphs[id].isInternal && !type.getStaticShape())
                type.dimensions.reset();
            const Term term = copies_[input] =
                addParameter(id == mainGraph ? SymbolicInfo::fromType(type) : SymbolicInfo::fromType(value.type));
            model_.values[term.id].type = std::move(type);
            model_.values[term.id].weight = value.weight;
            if (value.weight) model_.graphs[graph_].initializers.push_back(term.id);
            if (!original_.graphs[id].isInternal) originalNames_[term.id] = value.name;
        }
        return copyNodes(id);
    }

    Terms copyNodes(GraphId id) {
        for (const NodeId node : original_.graphs[id].nodes) copyNode(node);
        Terms outputs;
        for (const ValueId output : original_.graphs[id].outputs) outputs.push_back(getCopy(output));
        return outputs;
    }

    void copyNode(NodeId id) {
        const Node& node = original_.nodes[id];
        const ScopedValue nodeScope(currentNode_, original_.getVisibleNode(id));
        Terms outputs;
        if (node.function != noId) {
            auto parameter = original_.graphs[node.function].inputs.begin();
            for (const ValueId input : node.inputs)
                if (input != noId && parameter != original_.graphs[node.function].inputs.end())
                    copies_[*parameter++] = getCopy(input);
            outputs = copyNodes(node.function);
        } else {
            outputs = copyOperator(node);
        }
        for (std::size_t index = 0; index < node.outputs.size(); ++index) {
            const ValueId output = node.outputs[index];
            // An input of an extracted subgraph stays an input, even if its producer is needed for another output.
            if (output == noId || (copies_[output] && model_.values[copies_[output].id].producer == noId &&
                                   !model_.values[copies_[output].id].weight))
                continue;
            if (!outputs.at(index).getInfo().shape && !outputs[index].getInfo().weight)
                assumeDeclaredInfo(outputs[index], SymbolicInfo::fromType(original_.values[output].type).withRankOnly(),
                                   outputs[index].getInfo());
            copies_[output] = original_.isInternal(output) ? outputs[index] : assignName(outputs[index], output);
        }
    }

    /// Assumes `declared` for `term`, but keeps the kind and the element type of `inferred`.
    void assumeDeclaredInfo(Term term, SymbolicInfo declared, const SymbolicInfo& inferred) {
        if (inferred.kind == ValueType::Kind::Sequence) return;
        if (inferred.elementType != ElementType::Undefined) declared.elementType = inferred.elementType;
        if (declared.kind != ValueType::Kind::Unknown) Emitter::assumeInfo(term, std::move(declared));
    }

    Terms copyOperator(const Node& node) {
        Node copy{.name = node.loweredFrom == noId ? node.name : "",
                  .op = node.op,
                  .domain = node.domain,
                  .opset = node.opset,
                  .outputs = node.outputs,
                  .attributes = node.attributes};
        for (const ValueId input : node.inputs) copy.inputs.push_back(getCopy(input).id);
        for (Attribute& attribute : copy.attributes)
            if (auto* subgraph = std::get_if<Subgraph>(&attribute.value))
                *subgraph = buildSubgraph([&] { return copyGraph(subgraph->graph); }, false);
        std::vector<SymbolicInfo> outputInfos = shapes::inferNodeOutputs(model_, copy, inferenceState_);
        return insertNode(std::move(copy), std::move(outputInfos));
    }

    /// Gives `term` the name of `original`. Returns `term`, or an Identity copy if `term` already has a name.
    Term assignName(Term term, ValueId original) {
        const Value& originalValue = original_.values[original];
        const Value& value = model_.values[term.id];
        if (originalNames_.contains(term.id) || (value.producer == noId && !value.weight)) {
            // Identity accepts no sequence before opset 14, and few tools look up a sequence by name.
            if (term.getInfo().kind != ValueType::Kind::Tensor &&
                std::ranges::count(original_.getMainGraph().outputs, original) == 0)
                return term;
            term = emitIdentity(term);
        }
        originalNames_[term.id] = originalValue.name;
        return term;
    }

    Term emitIdentity(Term term) {
        return insertNode({.op = "Identity", .opset = rewriteOpset, .inputs = {term.id}, .outputs = {0}},
                          {term.getInfo()})[0];
    }

    Term toGraphOutput(Term term) override {
        const Value& value = model_.values[term.id];
        const bool isProducedLocally = value.producer != noId && value.graph == graph_;
        if (!isProducedLocally || std::ranges::count(model_.graphs[graph_].outputs, term.id) > 0)
            term = emitIdentity(term);
        SymbolicInfo info = term.getInfo().withoutElements();
        info.shape.reset();
        if (info.elementType != ElementType::Undefined) model_.values[term.id].type = info.toValueType();
        return term;
    }

    Terms insertNode(Node node, std::vector<SymbolicInfo> outputInfos) override {
        try {
            if (node.domain.empty() && node.opset != opset_) {
                RewriteContext context{*this, model_, node, outputInfos};
                if (Terms replacement = convertOpset(context, opset_); !replacement.empty()) return replacement;
                checkSchema(node, outputInfos);
            }
        } catch (const Error& error) {
            if (checkedNode_ == noId || checkedNode_ == currentNode_)
                throw OpsetConversionError{currentNode_, error.what()};
        }
        const Terms outputs = Emitter::insertNode(std::move(node), std::move(outputInfos));
        for (const Term output : outputs)
            if (output)
                model_.values[output.id].name =
                    formatText("{}/{}", currentNode_ == noId ? "output" : original_.getNodeName(currentNode_),
                               model_.nodes.back().op);
        return outputs;
    }

    void checkSchema(const Node& node, const std::vector<SymbolicInfo>& outputInfos) const {
        std::vector<ValueType> inputTypes;
        std::vector<ValueType> outputTypes;
        inputTypes.reserve(node.inputs.size());
        outputTypes.reserve(outputInfos.size());
        for (const ValueId input : node.inputs)
            inputTypes.push_back(input == noId ? ValueType{} : getInfo(input).toValueType());
        for (const SymbolicInfo& info : outputInfos) outputTypes.push_back(info.toValueType());
        requireSchemaAccepts(model_, node, inputTypes, outputTypes);
    }

    /// The model's inputs and outputs have priority for their names, followed by the other tensors of the original
    /// model.
    void assignUniqueNames() {
        UniqueNames valueNames;
        std::vector<bool> isAssigned(model_.values.size());
        const auto assignUniqueName = [&](ValueId id) {
            if (isAssigned[id]) return;
            isAssigned[id] = true;
            model_.values[id].name =
                valueNames.makeUnique(originalNames_.contains(id) ? originalNames_[id] : model_.values[id].name);
        };
        std::ranges::for_each(model_.getMainGraph().inputs, assignUniqueName);
        std::ranges::for_each(model_.getMainGraph().outputs, assignUniqueName);
        for (const auto& [id, name] : originalNames_) assignUniqueName(id);
        for (ValueId id = 0; id < std::ssize(model_.values); ++id) assignUniqueName(id);
        UniqueNames nodeNames;
        for (NodeId id = 0; id < std::ssize(model_.nodes); ++id)
            model_.nodes[id].name = nodeNames.makeUnique(model_.getNodeName(id));
    }

    const Model& original_;
    const std::vector<ValueType>& types_;
    int opset_;
    NodeId checkedNode_;
    /// The visible node of the original model that is being copied.
    NodeId currentNode_ = noId;
    /// Indexed by the original model's ValueIds.
    Terms copies_;
    /// The original names of the copied values.
    std::map<ValueId, std::string> originalNames_;
};

/// ONNX cannot mark a dimension as nominal, so those become dynamic. The dimensions that Paddle 3 declares are exact.
std::map<ValueId, ValueType> makeDynamicInputTypes(const Model& model) {
    std::map<ValueId, ValueType> types;
    for (const ValueId input : model.getMainGraph().inputs) {
        std::optional<std::vector<Dimension>>& dimensions = (types[input] = model.values[input].type).dimensions;
        if (!dimensions || model.format != "Paddle") continue;
        for (Dimension& dimension : *dimensions)
            if (dimension.isNominal) dimension = {};
    }
    return types;
}

std::optional<int> findNearestOpset(const Model& model, const std::vector<ValueType>& types, int rejectedOpset,
                                    NodeId node) {
    // A file may declare any opset, up to INT_MAX. The search from there would only go to newer opsets.
    if (rejectedOpset > getMaxSupportedOpset("")) return std::nullopt;
    const int modelOpset = model.opsets.empty() ? Emitter::rewriteOpset : getDefaultOpset(model);
    const int step = rejectedOpset <= modelOpset ? 1 : -1;
    for (int opset = rejectedOpset + step; opset >= minExportOpset && opset <= getMaxSupportedOpset("");
         opset += step) {
        try {
            OnnxExporter(model, types, opset, node).run();
            return opset;
        } catch (const OpsetConversionError&) {
            continue;
        }
    }
    return std::nullopt;
}

}  // namespace

int getDefaultOpset(const Model& model) {
    const auto match = std::ranges::find(model.opsets, "", &Opset::domain);
    return match == model.opsets.end() ? 0 : match->version;
}

Model toOnnx(const Model& model, const SubgraphSpec& spec) {
    const int modelOpset = getDefaultOpset(model);
    try {
        return OnnxExporter(model, {}, modelOpset > 0 ? modelOpset : Emitter::rewriteOpset).run(spec);
    } catch (const OpsetConversionError& error) {
        fail("cannot export {}: {}", model.formatNodeLabel(error.node), error.reason);
    }
}

Model toOnnx(const Plan& plan, std::optional<int> opset) {
    const Model& model = plan.getModel();
    const int modelOpset = getDefaultOpset(model);
    const int targetOpset = opset.value_or(modelOpset > 0 ? modelOpset : Emitter::rewriteOpset);
    if (targetOpset != modelOpset && (targetOpset < minExportOpset || targetOpset > getMaxSupportedOpset("")))
        fail("cannot export to opset {}; the supported opsets are {} to {}", targetOpset, minExportOpset,
             getMaxSupportedOpset(""));
    // An ONNX operator that Opscope cannot run is copied unchanged.
    for (const Diagnostic& diagnostic : model.diagnostics)
        if (diagnostic.severity == Diagnostic::Severity::Error)
            fail("cannot export {}", model.formatDiagnostic(diagnostic));
    const std::vector<ValueType> types = inferTypes(model, makeDynamicInputTypes(model));
    try {
        return OnnxExporter(model, types, targetOpset).run();
    } catch (const OpsetConversionError& error) {
        const std::optional<int> nearestOpset = findNearestOpset(model, types, targetOpset, error.node);
        fail("opset {} cannot express {}: {}. {}", targetOpset, model.formatNodeLabel(error.node), error.reason,
             !nearestOpset ? "No opset can"
                           : formatText("The {} opset that can is {}",
                                        *nearestOpset > targetOpset ? "lowest" : "highest", *nearestOpset));
    }
}

}  // namespace opscope
