#include "core/ops/registry.h"

namespace opscope::ops {

const OperatorDefs& getOperatorTable() {
    static const OperatorDefs table = [] {
        OperatorDefs definitions;
        for (const auto getOperators : {getActivationOperators,
                                        getArithmeticOperators,
                                        getDataMovementOperators,
                                        getAttentionOperators,
                                        getCastOperators,
                                        getConstantOperators,
                                        getControlFlowOperators,
                                        getConvolutionOperators,
                                        getGatherOperators,
                                        getGradientOperators,
                                        getImageOperators,
                                        getMathOperators,
                                        getMatrixOperators,
                                        getMicrosoftAttentionOperators,
                                        getMicrosoftFusedOperators,
                                        getMicrosoftQuantizedOperators,
                                        getMlFeatureOperators,
                                        getMlLinearOperators,
                                        getMlTreeOperators,
                                        getNormalizationOperators,
                                        getOptimizerOperators,
                                        getPoolingOperators,
                                        getQuantizedOperators,
                                        getRandomOperators,
                                        getRecurrentOperators,
                                        getReductionOperators,
                                        getResizeOperators,
                                        getScanOperators,
                                        getScatterOperators,
                                        getSelectionOperators,
                                        getSequenceOperators,
                                        getShapeOperators,
                                        getSignalOperators,
                                        getStandardFunctionOperators,
                                        getStringOperators,
                                        getMicrosoftBlockQuantizedOperators,
                                        getMicrosoftChannelsLastOperators,
                                        getMicrosoftExpertOperators,
                                        getMicrosoftGroupQueryOperators,
                                        getMicrosoftNchwcOperators})
            std::ranges::copy(getOperators(), std::back_inserter(definitions));
        std::ranges::sort(definitions, {}, &OperatorDef::name);
        return definitions;
    }();
    return table;
}

const OperatorDef* findOperator(std::string_view name) {
    const OperatorDefs& table = getOperatorTable();
    const auto match = std::ranges::lower_bound(table, name, {}, &OperatorDef::name);
    return match == table.end() || match->name != name ? nullptr : &*match;
}

const OperatorDef* findOperator(const Node& node) {
    if (node.function != noId) return &functionCallDef;
    const OperatorDef* definition = findOperator(getQualifiedOp(node));
    return definition && splitOperatorName(*definition).domain == node.domain ? definition : nullptr;
}

const OperatorDef& requireOperator(const Node& node) {
    const OperatorDef* definition = findOperator(node);
    if (!definition) fail("the operator {} is not supported; `opscope ops` lists those that are", getQualifiedOp(node));
    if (node.opset == 0 && node.function == noId)
        fail("the model imports no opset of the domain {}, so the version of {} is unknown", formatDomain(node.domain),
             node.op);
    return *definition;
}

OpKernel prepareKernel(const OperatorDef& definition, const Model& model, const Node& node,
                       GraphCompiler graphCompiler) {
    Index inputCount = std::ssize(node.inputs);
    while (inputCount > 0 && node.inputs[inputCount - 1] == noId) --inputCount;
    if (inputCount > definition.maxInputCount)
        fail("the node has {} inputs, but {} takes at most {}", inputCount, node.op, definition.maxInputCount);
    Attributes attributes(model, node, graphCompiler);
    // A memory hint of the first opsets.
    attributes.ignore("consumed_inputs");
    OpKernel kernel = definition.prepare(attributes);
    attributes.requireAllRead();
    return kernel;
}

DomainAndName splitOperatorName(const OperatorDef& definition) {
    const std::size_t dotPosition = definition.name.rfind('.');
    if (dotPosition == std::string_view::npos) return {"", definition.name};
    return {definition.name.substr(0, dotPosition), definition.name.substr(dotPosition + 1)};
}

}  // namespace opscope::ops
