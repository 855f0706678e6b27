#include "core/export/cpp_builder_calls.h"

#include "core/export/cpp_formatting.h"
#include "core/export/to_onnx.h"
#include "core/graph/graph_queries.h"
#include "core/graph/unique_names.h"
#include "core/support/formatting.h"
#include "core/support/scoped_value.h"
#include "core/weights/weights_writer.h"

namespace opscope::cpp {
namespace {

class BuilderCallWriter {
public:
    BuilderCallWriter(const Model& model, bool convertsToFloat16)
        : model_(model), convertsToFloat16_(convertsToFloat16), symbols_(model.values.size()) {
        for (const Value& value : model.values) tensorNames_.makeUnique(escapeInvalidUtf8(value.name));
    }

    BuilderCalls write() && {
        writeLine(formatText("Builder model({});", getDefaultOpset(model_)));
        for (const Opset& opset : model_.opsets)
            if (!opset.domain.empty())
                writeLine(formatText("model.import({}, {});", toLiteral(opset.domain), opset.version));
        writeGraph(model_.getMainGraph());
        return std::move(calls_);
    }

private:
    void writeLine(const std::string& statement) { calls_.text += std::string(4 * depth_, ' ') + statement + '\n'; }

    std::string makeVariableName(std::string_view name, std::string_view fallbackName) {
        const std::string identifier = toIdentifier(name);
        return variables_.makeUnique(identifier.empty() ? toIdentifier(formatText("{} value", fallbackName))
                                                        : identifier);
    }

    void declareSymbol(ValueId id, const std::string& expression, std::string_view kind) {
        const Value& value = model_.values[id];
        const std::vector<ValueId>& outputs = model_.graphs[value.graph].outputs;
        const bool isUsed = !value.consumers.empty() || std::ranges::count(outputs, id) > 0;
        symbols_[id] = makeVariableName(value.name, kind);
        writeLine(formatText("{}const Symbol {} = {};", isUsed ? "" : "[[maybe_unused]] ", symbols_[id], expression));
    }

    /// Shapes, axes and scalars are more readable inline, and are never rounded to float16.
    static std::optional<std::string> tryFormatInline(const Weight& weight, bool isParameter) {
        const Index maxElementCount = isParameter || !isFloat(weight.getType()) ? 16 : 1;
        return weight.getShape().getElementCount() <= maxElementCount ? toLiteral(weight.readUncached()) : std::nullopt;
    }

    /// Adds `weight` to the weights file, and returns the arguments that look it up.
    std::string addWeight(const std::string& name, const WeightPtr& weight) {
        const NamedWeight entry{escapeInvalidUtf8(name), weight};
        calls_.weights.push_back({entry.name, convertsToFloat16_ ? toFloat16Weight(entry) : weight});
        return formatText("{}, {}, {}", toLiteral(name), toLiteral(weight->getType()),
                          toLiteral(std::span(weight->getShape())));
    }

    /// A weight is declared just before its first use.
    void declareWeight(ValueId id) {
        const Value& value = model_.values[id];
        if (!symbols_[id].empty() || !value.weight) return;
        const std::optional<std::string> tensor = tryFormatInline(*value.weight, isResizeParameter(model_, id));
        declareSymbol(id,
                      tensor ? formatText("model.constant({}).named({})", *tensor, toLiteral(value.name))
                             : formatText("weights.addTo(model, {})", addWeight(value.name, value.weight)),
                      "constant");
    }

    void writeGraph(const Graph& graph) {
        for (const ValueId id : graph.inputs) {
            const Value& input = model_.values[id];
            declareWeight(id);
            if (input.weight)
                writeLine(formatText("model.input({}, {});", symbols_[id], toLiteral(input.type)));
            else
                declareSymbol(id,
                              formatText("model.input({}, {})", toLiteral(input.name), formatTypeArguments(input.type)),
                              "input");
        }
        constexpr int nodesPerFunction = 150;
        int nodeCount = 0;
        for (const NodeId id : graph.nodes) {
            if (getQualifiedOp(model_.nodes[id]) == "Constant") continue;
            if (++nodeCount % nodesPerFunction == 0) writeLine("[&] {  // Short functions compile much faster.");
            writeNode(model_.nodes[id]);
        }
        for (const ValueId id : graph.outputs) {
            declareWeight(id);
            writeLine(formatText("model.output({}, {});", symbols_[id], formatTypeArguments(model_.values[id].type)));
        }
        for (int openLambdaCount = nodeCount / nodesPerFunction; openLambdaCount > 0; --openLambdaCount)
            writeLine("}();");
    }

    void writeNode(const Node& node) {
        for (const ValueId id : node.getDependencies()) declareWeight(id);
        const std::string attributes = joinText(node.attributes, ", ", [&](const Attribute& attribute) {
            const auto formatValue = [&](const auto& value) { return formatAttribute(value, node); };
            return formatText("{{{}, {}}}", toLiteral(attribute.name), std::visit(formatValue, attribute.value));
        });
        const std::string leadingArguments =
            formatText("{}, {{{}}}", toLiteral(getQualifiedOp(node)),
                       joinText(node.inputs, ", ", [&](ValueId id) { return id == noId ? "Symbol{}" : symbols_[id]; }));
        const std::string attributeArgument = attributes.empty() ? "" : ", {" + attributes + '}';
        std::span outputs(node.outputs);
        // Split's result depends on its output count. For other operators, unused trailing outputs only cost time.
        while (outputs.size() > 1 && outputs.back() == noId && node.op != "Split")
            outputs = outputs.first(outputs.size() - 1);
        if (outputs.size() == 1 && outputs[0] != noId) {
            declareSymbol(outputs[0],
                          formatText("model({}{}).named({})", leadingArguments, attributeArgument,
                                     toLiteral(model_.values[outputs[0]].name)),
                          node.op);
            return;
        }
        const std::string outputsVariable = makeVariableName(node.op + " outputs", "");
        writeLine(formatText("const std::vector<Symbol> {} = model.node({}, {}{});", outputsVariable, leadingArguments,
                             outputs.size(), attributeArgument));
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            if (outputs[index] == noId)
                writeLine(formatText("{}[{}].named({});", outputsVariable, index,
                                     toLiteral(tensorNames_.makeUnique("unused"))));
            else
                declareSymbol(outputs[index],
                              formatText("{}[{}].named({})", outputsVariable, index,
                                         toLiteral(model_.values[outputs[index]].name)),
                              node.op);
        }
    }

    static std::string formatAttribute(Index value, const Node& /*node*/) { return toLiteral(value); }
    static std::string formatAttribute(float value, const Node& /*node*/) { return toLiteral(value, true); }
    static std::string formatAttribute(const std::string& value, const Node& /*node*/) { return toLiteral(value); }
    static std::string formatAttribute(const ValueType& type, const Node& /*node*/) { return toLiteral(type); }
    static std::string formatAttribute(const std::vector<Index>& values, const Node& /*node*/) {
        return values.empty() ? "std::vector<Index>()" : toLiteral(std::span(values));
    }
    template <typename T>
    static std::string formatAttribute(const std::vector<T>& values, const Node& node) {
        return formatText("std::vector<{}>{{{}}}", std::is_same_v<T, float> ? "float" : "std::string",
                          joinText(values, ", ", [&](const T& value) { return formatAttribute(value, node); }));
    }
    static std::string formatAttribute(const OpaqueAttribute& opaque, const Node& node) {
        fail("an attribute of {} \"{}\" has a type that cannot be exported: {}", node.op, node.name,
             opaque.description);
    }
    std::string formatAttribute(const WeightPtr& weight, const Node& node) {
        if (std::optional<std::string> tensor = tryFormatInline(*weight, true)) return *tensor;
        return formatText("weights.tensor({})",
                          addWeight(tensorNames_.makeUnique(escapeInvalidUtf8(node.name)), weight));
    }
    std::string formatAttribute(Subgraph subgraph, const Node& node) {
        std::string variable = makeVariableName(node.op + " body", "");
        writeLine(formatText("const Subgraph {} = model.body([&] {{", variable));
        {
            const ScopedValue depthScope(depth_, depth_ + 1);
            writeGraph(model_.graphs[subgraph.graph]);
        }
        writeLine("});");
        return variable;
    }

    const Model& model_;
    bool convertsToFloat16_;
    /// The C++ variable name of each declared value.
    std::vector<std::string> symbols_;
    UniqueNames variables_;
    UniqueNames tensorNames_;
    std::size_t depth_ = 1;
    BuilderCalls calls_;
};

}  // namespace

BuilderCalls generateBuilderCalls(const Model& model, bool convertsToFloat16) {
    return BuilderCallWriter(model, convertsToFloat16).write();
}

}  // namespace opscope::cpp
