#pragma once

#include "core/rewrite/control_flow.h"

namespace opscope::paddle {

class LoweringContext;

/// Emits the ONNX nodes of one operator. Returns the first result, or a null term if the function has already set it.
using LoweringFunction = rewrite::Term (*)(LoweringContext&);

struct LoweringDef {
    /// The operator's names in PIR, separated by spaces. Each also matches its in-place variant, which ends in "_".
    std::string_view pirNames;
    /// The operator's names in the legacy format, or "=" if they equal `pirNames`.
    std::string_view legacyNames;
    /// For example "x axis|AxisTensor|dim ; keepdim > out": the operands in PIR order, after ";" any attributes that
    /// have several names, and after ">" the results in PIR order. "|" adds the legacy names of a slot or an attribute,
    /// in order of precedence; case and underscores are ignored. "-" marks an operand that has no effect.
    std::string_view signature;
    LoweringFunction lower;
    /// Distinguishes the operators that share `lower`; usually the name of the ONNX operator.
    std::string_view variant;
    /// Sets Node::simulatesQuantization.
    bool simulatesQuantization = false;
};

using LoweringDefs = std::vector<LoweringDef>;

/// Returns null if the operator `type` is not supported.
const LoweringDef* findLowering(std::string_view type, bool isPir);
/// Returns the names in sorted order.
std::vector<std::string_view> listOperatorNames(bool isPir);

// Each function returns the lowerings of one source file.
LoweringDefs getActivationLowerings();
LoweringDefs getArithmeticLowerings();
LoweringDefs getDataMovementLowerings();
LoweringDefs getArrayLowerings();
LoweringDefs getBoxLowerings();
LoweringDefs getControlFlowLowerings();
LoweringDefs getConvolutionLowerings();
LoweringDefs getCreationLowerings();
LoweringDefs getImageLowerings();
LoweringDefs getIndexingLowerings();
LoweringDefs getInterpolationLowerings();
LoweringDefs getMatMulLowerings();
LoweringDefs getNormalizationLowerings();
LoweringDefs getPoolingLowerings();
LoweringDefs getQuantizationLowerings();
LoweringDefs getRecurrentLowerings();
LoweringDefs getReductionLowerings();
LoweringDefs getSearchLowerings();
LoweringDefs getSignalLowerings();
LoweringDefs getSliceLowerings();
LoweringDefs getNmsLowerings();

}  // namespace opscope::paddle
