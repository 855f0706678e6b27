#pragma once

#include "core/ops/operator_def.h"

namespace opscope::ops {

/// Returns all supported operators, sorted by name.
const OperatorDefs& getOperatorTable();
/// `name` is prefixed with its domain, unless that is the default one. Returns null for an unsupported operator.
const OperatorDef* findOperator(std::string_view name);
const OperatorDef* findOperator(const Node& node);
/// Throws if the node's operator is not supported.
const OperatorDef& requireOperator(const Node& node);

/// Throws on too many inputs, and on an attribute that is invalid or that the operator did not read.
OpKernel prepareKernel(const OperatorDef& definition, const Model& model, const Node& node,
                       GraphCompiler graphCompiler = nullptr);

/// The entry of every node that calls a model-local function or a Paddle lowering.
extern const OperatorDef functionCallDef;

struct DomainAndName {
    std::string_view domain;
    std::string_view name;
};
DomainAndName splitOperatorName(const OperatorDef& definition);

/// Returns the operators that Gradient can differentiate.
std::vector<std::string_view> listDifferentiableOperators();

// One for each file of operators.
OperatorDefs getActivationOperators();
OperatorDefs getArithmeticOperators();
OperatorDefs getDataMovementOperators();
OperatorDefs getAttentionOperators();
OperatorDefs getCastOperators();
OperatorDefs getConstantOperators();
OperatorDefs getControlFlowOperators();
OperatorDefs getConvolutionOperators();
OperatorDefs getGatherOperators();
OperatorDefs getGradientOperators();
OperatorDefs getImageOperators();
OperatorDefs getMathOperators();
OperatorDefs getMatrixOperators();
OperatorDefs getMicrosoftAttentionOperators();
OperatorDefs getMicrosoftFusedOperators();
OperatorDefs getMicrosoftQuantizedOperators();
OperatorDefs getMicrosoftBlockQuantizedOperators();
OperatorDefs getMicrosoftChannelsLastOperators();
OperatorDefs getMicrosoftExpertOperators();
OperatorDefs getMicrosoftGroupQueryOperators();
OperatorDefs getMicrosoftNchwcOperators();
OperatorDefs getMlFeatureOperators();
OperatorDefs getMlLinearOperators();
OperatorDefs getMlTreeOperators();
OperatorDefs getNormalizationOperators();
OperatorDefs getOptimizerOperators();
OperatorDefs getPoolingOperators();
OperatorDefs getQuantizedOperators();
OperatorDefs getRandomOperators();
OperatorDefs getRecurrentOperators();
OperatorDefs getReductionOperators();
OperatorDefs getResizeOperators();
OperatorDefs getScanOperators();
OperatorDefs getScatterOperators();
OperatorDefs getSelectionOperators();
OperatorDefs getSequenceOperators();
OperatorDefs getShapeOperators();
OperatorDefs getSignalOperators();
OperatorDefs getStandardFunctionOperators();
OperatorDefs getStringOperators();

}  // namespace opscope::ops
