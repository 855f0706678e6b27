#include "core/onnx/graph_reader.h"

#include <unordered_map>

#include "core/graph/graph_resolver.h"
#include "core/graph/opsets.h"
#include "core/onnx/pytorch_metadata.h"
#include "kernels/tensor/error.h"

namespace opscope::onnx_format {
namespace {

// Each call gets its own copy of a function body, so nested calls can expand to exponentially many nodes.
constexpr Index maxFunctionNodes = 1'000'000;
constexpr int maxGraphDepth = 200;

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

std::string normalizeDomain(const std::string& domain) {
    return domain == "ai.onnx" ? "" : domain;
}

std::vector<Opset> readOpsets(const Repeated<onnx::OperatorSetIdProto>& imports) {
    std::vector<Opset> opsets;
    for (const onnx::OperatorSetIdProto& opset : imports)
        opsets.push_back(
            {normalizeDomain(opset.domain()), static_cast<int>(std::clamp<Index>(opset.version(), 0, INT_MAX))});
    return opsets;
}

/// Files older than IR version 2 omit the attribute type.
onnx::AttributeProto::AttributeType getAttributeType(const onnx::AttributeProto& proto) {
    using Proto = onnx::AttributeProto;
    if (proto.type() != Proto::UNDEFINED) return proto.type();
    const auto candidates =
        std::to_array<std::pair<bool, Proto::AttributeType>>({{proto.has_i(), Proto::INT},
                                                              {proto.has_f(), Proto::FLOAT},
                                                              {proto.has_s(), Proto::STRING},
                                                              {proto.has_t(), Proto::TENSOR},
                                                              {proto.has_g(), Proto::GRAPH},
                                                              {proto.floats_size() > 0, Proto::FLOATS},
                                                              {proto.strings_size() > 0, Proto::STRINGS},
                                                              {true, Proto::INTS}});
    return std::ranges::find(candidates, true, [](const auto& entry) { return entry.first; })->second;
}

struct Scope;

/// One call of a function, or the model itself.
struct Invocation {
    std::vector<Opset> opsets;
    const onnx::FunctionProto* function = nullptr;
    const onnx::NodeProto* callNode = nullptr;
    const Scope* callerScope = nullptr;
};

/// The names visible in a graph. The keys point into the proto, which outlives the reader.
struct Scope {
    GraphId graph;
    const Scope* outer;
    const Invocation& invocation;
    int depth;
    /// `noId` for a function input that the caller omits.
    std::unordered_map<std::string_view, ValueId> names;

    std::optional<ValueId> find(std::string_view name) const {
        for (const Scope* scope = this; scope; scope = scope->outer)
            if (const auto match = scope->names.find(name); match != scope->names.end()) return match->second;
        return std::nullopt;
    }
};

/// Resolves an attribute reference through the callers' attributes, then the functions' defaults. Returns null if it is
/// unresolved.
const onnx::AttributeProto* resolveAttribute(const onnx::AttributeProto& attribute, const Invocation& invocation) {
    if (attribute.ref_attr_name().empty()) return &attribute;
    if (!invocation.function) return nullptr;
    for (const onnx::AttributeProto& callerAttribute : invocation.callNode->attribute())
        if (callerAttribute.name() == attribute.ref_attr_name())
            if (const onnx::AttributeProto* match =
                    resolveAttribute(callerAttribute, invocation.callerScope->invocation))
                return match;
    for (const onnx::AttributeProto& defaultAttribute : invocation.function->attribute_proto())
        if (defaultAttribute.name() == attribute.ref_attr_name()) return &defaultAttribute;
    return nullptr;
}

class GraphReader {
public:
    GraphReader(const onnx::ModelProto& proto, Model& model, WeightReader& weights) : model_(model), weights_(weights) {
        for (const onnx::FunctionProto& function : proto.functions())
            functions_[{normalizeDomain(function.domain()), function.name(), function.overload()}] = &function;
    }

    GraphId readGraph(const onnx::GraphProto& proto, NodeId owner, const Scope* outer, const Invocation& invocation) {
        Scope scope = beginGraph(proto.name(), owner, outer, invocation, outer ? outer->depth + 1 : 0);
        for (const onnx::ValueInfoProto& input : proto.input()) {
            model_.graphs[scope.graph].inputs.push_back(addValue(input.name(), noId, scope));
            declareType(input, scope);
        }
        for (const onnx::TensorProto& dense : proto.initializer())
            addInitializer(dense.name(), weights_.read(dense, dense.name()), scope);
        for (const onnx::SparseTensorProto& sparse : proto.sparse_initializer())
            addInitializer(sparse.values().name(), weights_.read(sparse, sparse.values().name()), scope);
        readNodes(proto.node(), scope);
        for (const onnx::ValueInfoProto& output : proto.output()) {
            addOutput(output.name(), scope);
            declareType(output, scope);
        }
        for (const onnx::ValueInfoProto& valueInfo : proto.value_info()) declareType(valueInfo, scope);
        return scope.graph;
    }

private:
    Scope beginGraph(const std::string& name, NodeId owner, const Scope* outer, const Invocation& invocation,
                     int depth) {
        if (depth > maxGraphDepth) fail("subgraphs and functions are nested more than {} levels deep", maxGraphDepth);
        model_.graphs.push_back({.name = name, .owner = owner});
        return {static_cast<GraphId>(model_.graphs.size() - 1), outer, invocation, depth};
    }

    ValueId addValue(const std::string& name, NodeId producer, Scope& scope) {
        const auto id = static_cast<ValueId>(model_.values.size());
        model_.values.push_back({.name = name, .graph = scope.graph, .producer = producer});
        const auto [existing, isNew] = scope.names.emplace(name, id);
        if (isNew) return id;
        // A consumer of an input or initializer with this name may run before `producer`, so the error applies to the
        // whole model.
        const bool isReadableEarlier = existing->second != noId && model_.values[existing->second].producer == noId;
        model_.diagnostics.push_back(
            {isReadableEarlier ? noId : producer, formatText("the tensor \"{}\" is defined twice", name)});
        return id;
    }

    ValueId resolveValue(const std::string& name, NodeId consumer, std::string_view role, Scope& scope) {
        if (const std::optional<ValueId> id = scope.find(name)) return *id;
        model_.diagnostics.push_back(
            {consumer, formatText("{} \"{}\" is not an input, a weight or any node's output", role, name)});
        return addValue(name, noId, scope);
    }

    void addOutput(const std::string& name, Scope& scope) {
        ValueId id = resolveValue(name, model_.graphs[scope.graph].owner, "graph output", scope);
        if (id == noId) {
            scope.names.erase(name);
            id = addValue(name, noId, scope);
        }
        model_.graphs[scope.graph].outputs.push_back(id);
    }

    void declareType(const onnx::ValueInfoProto& info, const Scope& scope) {
        const auto match = scope.names.find(info.name());
        if (match == scope.names.end() || match->second == noId) return;
        ValueType& type = model_.values[match->second].type;
        if (type.kind == ValueType::Kind::Unknown) type = readType(info.type());
    }

    void addInitializer(const std::string& name, WeightPtr weight, Scope& scope) {
        const auto input = scope.names.find(name);
        const bool isDefault = input != scope.names.end() && !model_.values[input->second].weight;
        const ValueId id = isDefault ? input->second : addValue(name, noId, scope);
        model_.values[id].weight = std::move(weight);
        model_.graphs[scope.graph].initializers.push_back(id);
    }

    /// Declares all outputs before resolving any input, since the nodes need not be topologically sorted.
    void readNodes(const Repeated<onnx::NodeProto>& nodes, Scope& scope) {
        if (scope.invocation.function) functionNodeCount_ += nodes.size();
        if (functionNodeCount_ > maxFunctionNodes)
            fail("the model's functions expand to more than {} nodes", maxFunctionNodes);
        const auto firstId = static_cast<NodeId>(model_.nodes.size());
        for (const onnx::NodeProto& node : nodes) declareNode(node, scope);
        for (int index = 0; index < nodes.size(); ++index) connectNode(nodes[index], firstId + index, scope);
    }

    /// Like ONNX Runtime, imports the newest opset of a known domain if the model imports only others. Else returns 0.
    int importImplicitly(const std::string& domain) {
        const int version = getMaxSupportedOpset(domain);
        if (version == 0 || model_.opsets.empty() || std::ranges::count(model_.opsets, domain, &Opset::domain) > 0)
            return 0;
        model_.opsets.push_back({domain, version});
        model_.diagnostics.push_back(
            {noId,
             formatText("the model imports no opset of {}, so opset {} is assumed", formatDomain(domain), version),
             Diagnostic::Severity::Note});
        return version;
    }

    void declareNode(const onnx::NodeProto& proto, Scope& scope) {
        const auto id = static_cast<NodeId>(model_.nodes.size());
        Node node{.name = proto.name(),
                  .op = proto.op_type(),
                  .domain = normalizeDomain(proto.domain()),
                  .graph = scope.graph};
        for (const std::vector<Opset>* opsets : {&std::as_const(model_.opsets), &scope.invocation.opsets})
            for (const Opset& opset : *opsets)
                if (opset.domain == node.domain) node.opset = opset.version;
        if (node.opset == 0) node.opset = importImplicitly(node.domain);
        for (const auto& entry : proto.metadata_props())
            if (entry.key() == "namespace") node.scope = parseNamespaceScope(entry.value());
        for (const std::string& name : proto.output())
            node.outputs.push_back(name.empty() ? noId : addValue(name, id, scope));
        model_.nodes.push_back(std::move(node));
        model_.graphs[scope.graph].nodes.push_back(id);
    }

    void connectNode(const onnx::NodeProto& proto, NodeId id, Scope& scope) {
        for (const std::string& name : proto.input())
            model_.nodes[id].inputs.push_back(name.empty() ? noId : resolveValue(name, id, "input", scope));
        const auto function = functions_.empty()
                                  ? functions_.end()
                                  : functions_.find({model_.nodes[id].domain, proto.op_type(), proto.overload()});
        const bool isCall = function != functions_.end();
        for (const onnx::AttributeProto& attribute : proto.attribute()) {
            const onnx::AttributeProto* resolvedAttribute = resolveAttribute(attribute, scope.invocation);
            if (!resolvedAttribute) continue;
            // A graph attribute that is passed to a function is read where the function references it.
            AttributeValue value = isCall && resolvedAttribute->has_g() ? OpaqueAttribute{"graph"}
                                                                        : readAttribute(*resolvedAttribute, id, scope);
            model_.nodes[id].attributes.push_back({attribute.name(), std::move(value)});
        }
        if (isCall) readCall(*function->second, proto, id, scope);
    }

    void readCall(const onnx::FunctionProto& function, const onnx::NodeProto& callNode, NodeId id,
                  const Scope& callerScope) {
        for (const Invocation* active = &callerScope.invocation; active->function;
             active = &active->callerScope->invocation) {
            if (active->function != &function) continue;
            model_.diagnostics.push_back({id, formatText("the function {} calls itself", function.name())});
            return;
        }
        const Invocation invocation{readOpsets(function.opset_import()), &function, &callNode, &callerScope};
        Scope scope = beginGraph(function.name(), id, nullptr, invocation, callerScope.depth + 1);
        model_.nodes[id].function = scope.graph;
        const std::vector<ValueId> arguments = model_.nodes[id].inputs;
        for (int index = 0; index < function.input_size(); ++index) {
            if (index >= std::ssize(arguments) || arguments[index] == noId)
                scope.names[function.input(index)] = noId;
            else
                model_.graphs[scope.graph].inputs.push_back(addValue(function.input(index), noId, scope));
        }
        readNodes(function.node(), scope);
        // A function body need not compute trailing outputs that the caller omits.
        int outputCount = std::min(function.output_size(), callNode.output_size());
        while (outputCount > 0 && callNode.output(outputCount - 1).empty()) --outputCount;
        for (int index = 0; index < outputCount; ++index) addOutput(function.output(index), scope);
    }

    AttributeValue readAttribute(const onnx::AttributeProto& proto, NodeId node, const Scope& scope) {
        using onnx::AttributeProto;
        switch (getAttributeType(proto)) {
            case AttributeProto::INT: return proto.i();
            case AttributeProto::FLOAT: return proto.f();
            case AttributeProto::STRING: return proto.s();
            case AttributeProto::INTS: return std::vector<Index>(proto.ints().begin(), proto.ints().end());
            case AttributeProto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
            case AttributeProto::STRINGS:
                return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
            case AttributeProto::TENSOR: return weights_.read(proto.t(), model_.getNodeName(node));
            case AttributeProto::SPARSE_TENSOR: return weights_.read(proto.sparse_tensor(), model_.getNodeName(node));
            case AttributeProto::GRAPH: return Subgraph{readGraph(proto.g(), node, &scope, scope.invocation)};
            case AttributeProto::TYPE_PROTO: return readType(proto.tp());
            default: return OpaqueAttribute{AttributeProto::AttributeType_Name(proto.type())};
        }
    }

    Model& model_;
    WeightReader& weights_;
    /// Keyed by domain, name and overload.
    std::map<std::array<std::string, 3>, const onnx::FunctionProto*> functions_;
    Index functionNodeCount_ = 0;
};

}  // namespace

Model readModel(const onnx::ModelProto& proto, WeightReader& weights) {
    Model model;
    model.format = formatText("ONNX, IR version {}", proto.ir_version());
    model.producer = proto.producer_name() + (proto.producer_version().empty() ? "" : " " + proto.producer_version());
    model.opsets = readOpsets(proto.opset_import());
    // Opsets were introduced with IR version 3.
    if (model.opsets.empty() && proto.ir_version() < 3) model.opsets = {{"", 1}, {"ai.onnx.ml", 1}};
    if (!proto.doc_string().empty()) model.metadata.emplace_back("description", proto.doc_string());
    for (const auto& entry : proto.metadata_props()) model.metadata.emplace_back(entry.key(), entry.value());
    GraphReader(proto, model, weights).readGraph(proto.graph(), noId, nullptr, {});
    resolveGraph(model);
    return model;
}

}  // namespace opscope::onnx_format
