#include "core/paddle/translator.h"

#include <set>

#include "core/graph/graph_resolver.h"
#include "core/graph/prune.h"
#include "core/support/scoped_value.h"

namespace opscope::paddle {
namespace {

constexpr Index maxPirVersion = 4;
constexpr Index maxImageChannels = 4;
/// Before this release, scalars had the shape [1] instead of rank 0.
constexpr Index firstVersionWithScalars = 2'006'000;

AttributeValue toAttributeValue(const OpAttribute::Value& value) {
    return std::visit(
        []<typename T>(const T& alternative) -> AttributeValue {
            if constexpr (std::is_same_v<T, bool>)
                return std::string(alternative ? "true" : "false");
            else if constexpr (std::is_same_v<T, double>)
                return static_cast<float>(alternative);
            else if constexpr (std::is_same_v<T, std::vector<double>>)
                return std::vector<float>(alternative.begin(), alternative.end());
            else
                return alternative;
        },
        value);
}

Index getColumnIndex(const Op& op, std::size_t defaultValue) {
    const auto* column = std::get_if<Index>(findAttribute(op, "col"));
    return column ? *column : static_cast<Index>(defaultValue);
}

VariableId getSingleVariable(const Op& op, const std::vector<Slot>& opSlots) {
    if (opSlots.size() != 1 || opSlots[0].variables.size() != 1)
        fail("a {} operator must have exactly one tensor", op.type);
    return opSlots[0].variables[0];
}

std::string formatRole(std::string role, const Slot& slot, std::size_t index) {
    return slot.variables.size() == 1 ? std::move(role) : formatText("{}[{}]", role, index);
}

std::string formatRelease(const Program& program) {
    if (program.isPir)
        return program.version >= 1 && program.version <= maxPirVersion ? formatText("Paddle 3.{}", program.version - 1)
                                                                        : "Paddle";
    if (program.version <= 0) return "Paddle";
    return formatText("Paddle {}.{}.{}", program.version / 1'000'000, program.version / 1000 % 1000,
                      program.version % 1000);
}

}  // namespace

Translator::Translator(const Program& program)
    : program_(program),
      bindings_(program.variables.size(), noId),
      isRead_(program.variables.size()),
      itemTypes_(program.variables.size()) {
    for (const Block& block : program.blocks) {
        for (const VariableId result : block.results) isRead_[getStorage(result)] = true;
        for (const Op& op : block.ops) {
            for (const Slot& slot : op.inputs)
                for (const VariableId variable : slot.variables) isRead_[getStorage(variable)] = true;
            if (op.type != "write_to_array" && op.type != "array_write_") continue;
            const Signature signature(findLowering("array_write", true)->signature);
            const Slot* array = signature.findOutputSlot(op, "out");
            for (const std::size_t item : signature.findInputSlots(op, "x"))
                if (array)
                    itemTypes_[getStorage(array->variables[0])] =
                        program.variables[op.inputs[item].variables[0]].type.elementType;
        }
    }
}

Model Translator::run(const Weights& weights) && {
    model_.format = program_.isPir ? formatText("Paddle PIR {}", program_.version) : "Paddle";
    model_.producer = formatRelease(program_);
    model_.opsets.clear();
    if (program_.isPir && program_.version > maxPirVersion)
        model_.diagnostics.push_back(
            {noId,
             formatText("the model has PIR version {}; its operators run with the semantics of version {}",
                        program_.version, maxPirVersion),
             Diagnostic::Severity::Note});
    for (const auto& [variable, weight] : weights) {
        if (!isRead(variable)) continue;
        const Term term = addConstant(weight);
        model_.values[term.id].name = makeUniqueName(program_.variables[variable].name);
        bind(variable, term);
    }
    for (const Op& op : program_.blocks[0].ops) translateOp(op);
    model_.graphs[mainGraph].inputs.clear();
    for (const auto& [column, input] : inputs_) model_.graphs[mainGraph].inputs.push_back(input);
    for (const auto& [column, output] : outputs_) model_.graphs[mainGraph].outputs.push_back(output);
    for (Node& node : model_.nodes)
        if (node.loweredFrom == noId && !node.outputs.empty()) node.name = model_.values[node.outputs[0]].name;
    pruneModel(model_, [](const Node& node) { return node.loweredFrom != noId; });
    resolveGraph(model_);
    return std::move(model_);
}

/// Returns a unique name for the newest value: `name` the first time, then `name` with "@2" and so on.
std::string Translator::makeUniqueName(const std::string& name) {
    const auto id = static_cast<ValueId>(model_.values.size() - 1);
    std::string uniqueName = name;
    while (!valuesByName_.try_emplace(uniqueName, id).second)
        uniqueName = formatText("{}@{}", name, ++versionCounts_[name] + 1);
    return uniqueName;
}

Term Translator::read(VariableId variable) {
    if (isWritten(variable)) return {this, bindings_[getStorage(variable)]};
    const Variable& declaration = program_.variables[variable];
    if (!declaration.type.containedType)
        fail("variable \"{}\" is read before any operator writes it", declaration.name);
    return makeEmptyArray(*this, variable);
}

void Translator::bind(VariableId variable, Term term) {
    ValueId& binding = bindings_[getStorage(variable)];
    if (graph_ != mainGraph) savedBindings_.emplace_back(getStorage(variable), binding);
    binding = term.id;
}

Term Translator::bindParameter(VariableId variable, SymbolicInfo info) {
    const Term term = addParameter(std::move(info));
    model_.values[term.id].name = makeUniqueName(program_.variables[variable].name);
    bind(variable, term);
    return term;
}

std::vector<VariableId> Translator::findOuterWrites(BlockId block) const {
    std::set<VariableId> written;
    for (const Op& op : program_.blocks[block].ops) {
        for (const BlockId nestedBlock : op.blocks)
            std::ranges::copy(findOuterWrites(nestedBlock), std::inserter(written, written.end()));
        for (const Slot& slot : op.outputs)
            for (const VariableId variable : slot.variables) written.insert(getStorage(variable));
    }
    // Blocks are numbered in preorder, so an outer block has a lower id.
    std::erase_if(
        written, [&](VariableId variable) { return program_.variables[variable].block >= block || !isRead(variable); });
    return {written.begin(), written.end()};
}

Subgraph Translator::translateBlock(BlockId block, FunctionRef<void()> addInputs, FunctionRef<Terms()> collectOutputs) {
    const std::size_t outerCount = savedBindings_.size();
    const auto restoreBindings = [&] {
        for (; savedBindings_.size() > outerCount; savedBindings_.pop_back())
            bindings_[savedBindings_.back().first] = savedBindings_.back().second;
    };
    try {
        const Subgraph graph = buildSubgraph(
            [&] {
                model_.graphs[graph_].name = formatText("block {}", block);
                addInputs();
                for (const Op& op : program_.blocks[block].ops) translateOp(op);
                return collectOutputs();
            },
            false);
        restoreBindings();
        return graph;
    } catch (...) {
        restoreBindings();
        throw;
    }
}

void Translator::addInput(const Op& op) {
    const VariableId variable = getSingleVariable(op, op.outputs);
    const Variable& declaration = program_.variables[variable];
    if (isComplex(declaration.type.elementType))
        fail("the input \"{}\" is complex, which is not supported", declaration.name);
    ValueType type = declaration.type;
    SymbolicInfo info = SymbolicInfo::fromType(type);
    if (type.dimensions && info.shape) {
        // The file declares only a nominal image size, and users pass other sizes.
        const bool acceptsAnyImageSize = !declaration.hasCheckedShape && type.dimensions->size() == 4 &&
                                         !type.dimensions->front().isStatic() &&
                                         (*type.dimensions)[1].size <= maxImageChannels;
        for (std::size_t axis = 0; axis < info.shape->size(); ++axis) {
            Dimension& dimension = (*type.dimensions)[axis];
            dimension.isNominal = acceptsAnyImageSize && axis >= 2 && dimension.isStatic();
            if (dimension.isNominal || !dimension.isStatic()) (*info.shape)[axis] = inferenceState_.makeAnonymousDim();
        }
    }
    const auto* name = std::get_if<std::string>(findAttribute(op, "name"));
    const Term term = addParameter(std::move(info));
    model_.values[term.id].type = std::move(type);
    model_.values[term.id].name = makeUniqueName(name && program_.isPir ? *name : declaration.name);
    bind(variable, term);
    inputs_.emplace(program_.isPir ? std::ssize(inputs_) : getColumnIndex(op, inputs_.size()), term.id);
}

void Translator::addOutput(const Op& op) {
    const VariableId variable = getSingleVariable(op, op.inputs);
    const auto* nameAttribute = std::get_if<std::string>(findAttribute(op, "name"));
    const std::string& name = nameAttribute && program_.isPir ? *nameAttribute : program_.variables[variable].name;
    const auto isRenamable = [&](ValueId id) {
        return model_.values[id].producer != noId &&
               std::ranges::none_of(outputs_, [&](const auto& output) { return output.second == id; });
    };
    ValueId id = bindings_[getStorage(variable)];
    if (id == noId || (model_.values[id].name != name && !isRenamable(id))) {
        // The tensor needs a second name, so the fetch operator becomes an identity node.
        static const LoweringDef definition{"fetch", "=", "x > out", lowerIdentity};
        addLoweredNode(op, &definition);
        id = bindings_[getStorage(getSingleVariable(op, op.outputs))];
    }
    const auto [entry, isInserted] = valuesByName_.try_emplace(name, id);
    if (isInserted) {
        model_.values[id].name = name;
    } else if (isRenamable(entry->second)) {
        valuesByName_[model_.values[id].name] = entry->second;
        std::swap(model_.values[id].name, model_.values[std::exchange(valuesByName_[name], id)].name);
    }
    outputs_.emplace(getColumnIndex(op, outputs_.size()), id);
}

NodeId Translator::addVisibleNode(const Op& op, const Signature& signature) {
    Node node{.op = op.type, .domain = std::string(paddleDomain), .opset = 1, .scope = op.scope};
    for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
        for (std::size_t index = 0; index < op.inputs[slot].variables.size(); ++index) {
            const VariableId variable = op.inputs[slot].variables[index];
            if (!isWritten(variable)) continue;
            node.inputs.push_back(bindings_[getStorage(variable)]);
            node.inputRoles.push_back(formatRole(signature.getSlotRole(op, slot, true), op.inputs[slot], index));
        }
    }
    node.attributes.reserve(op.attributes.size());
    for (const OpAttribute& attribute : op.attributes)
        node.attributes.push_back({attribute.name, toAttributeValue(attribute.value)});
    return addNode(std::move(node));
}

Term Translator::restoreDeclaredRank(const LoweringContext::Result& result) {
    const std::optional<Shape> declared = program_.variables[result.variable].type.getStaticShape();
    const SymbolicInfo& info = result.term.getInfo();
    const bool hadAxis = !program_.isPir && program_.version < firstVersionWithScalars && declared == Shape{1};
    return hadAxis && info.getStaticShape() == Shape{} ? reshape(result.term, {1}) : result.term;
}

std::vector<LoweringContext::Result> Translator::lower(NodeId id, const Op& op, const LoweringDef& definition,
                                                       const Signature& signature) {
    const ScopedValue sourceScope(sourceNode_, id);
    std::vector<LoweringContext::Result> results;
    const Subgraph loweredGraph = buildSubgraph([&] {
        results = LoweringContext(*this, op, definition, signature).run();
        Terms terms;
        for (LoweringContext::Result& result : results) terms.push_back(result.term = restoreDeclaredRank(result));
        return terms;
    });
    model_.nodes[id].function = loweredGraph.graph;
    model_.nodes[id].simulatesQuantization = definition.simulatesQuantization;
    model_.graphs[loweredGraph.graph].owner = id;
    return results;
}

void Translator::addResult(NodeId id, VariableId variable, SymbolicInfo info, std::string role) {
    const Variable& declaration = program_.variables[variable];
    const SymbolicInfo declared = SymbolicInfo::fromType(declaration.type).withRankOnly();
    if (info.kind == ValueType::Kind::Unknown) info.kind = declared.kind;
    if (info.elementType == ElementType::Undefined) info.elementType = declared.elementType;
    if (!info.shape && info.kind == ValueType::Kind::Tensor) info.shape = declared.shape;
    const ValueId valueId = addValue("").id;
    model_.values[valueId] = {
        .name = makeUniqueName(declaration.name), .graph = graph_, .type = info.toValueType(), .producer = id};
    Node& node = model_.nodes[id];
    // Store the result as a weight, as for ONNX's Constant, so that it is displayed as a parameter of its consumers.
    if (node.inputs.empty() && info.isSmall()) model_.values[valueId].weight = info.weight;
    node.outputs.push_back(valueId);
    node.outputRoles.push_back(std::move(role));
    bind(variable, makeTerm(valueId, std::move(info)));
}

void Translator::addLoweredNode(const Op& op, const LoweringDef* definition) {
    const Signature& signature =
        signatures_.try_emplace(definition, definition ? definition->signature : "").first->second;
    const NodeId id = addVisibleNode(op, signature);
    std::vector<std::pair<VariableId, std::string>> roles;
    for (std::size_t slot = 0; slot < op.outputs.size(); ++slot)
        for (std::size_t index = 0; index < op.outputs[slot].variables.size(); ++index)
            roles.emplace_back(op.outputs[slot].variables[index],
                               formatRole(signature.getSlotRole(op, slot, false), op.outputs[slot], index));
    try {
        if (!definition) fail("the operator {} is not supported; `opscope ops` lists those that are", op.type);
        std::size_t nextRole = 0;
        for (const auto& [variable, term] : lower(id, op, *definition, signature)) {
            // Results are usually in slot order, which avoids a search: a split may have thousands.
            if (nextRole >= roles.size() || roles[nextRole].first != variable)
                nextRole = std::ranges::find(roles, variable, &decltype(roles)::value_type::first) - roles.begin();
            addResult(id, variable, term.getInfo(), nextRole < roles.size() ? roles[nextRole++].second : "written");
        }
    } catch (const std::exception& error) {
        const bool isOpscopeError = dynamic_cast<const Error*>(&error) != nullptr;
        model_.diagnostics.push_back(
            {id, isOpscopeError ? error.what() : "a required input is missing, or an attribute has too few values"});
        // Use the declared output types, so that downstream nodes can still be displayed.
        for (const auto& [variable, role] : roles)
            if (variable == roles[0].first || (isRead(variable) && !program_.variables[variable].isPersistable))
                addResult(id, variable, SymbolicInfo::fromType(program_.variables[variable].type), role);
    }
}

void Translator::translateOp(const Op& op) {
    if (graph_ == mainGraph && (op.type == "feed" || op.type == "data"))
        addInput(op);
    else if (graph_ == mainGraph && op.type == "fetch")
        addOutput(op);
    else
        addLoweredNode(op, findLowering(op.type, program_.isPir));
}

Model translate(const Program& program, const Weights& weights) {
    return Translator(program).run(weights);
}

}  // namespace opscope::paddle
