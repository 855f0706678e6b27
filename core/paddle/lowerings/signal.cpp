#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

/// Transforms each axis, starting with the last. A complex tensor has an extra last axis for the real and imaginary
/// parts.
Term lowerFft(LoweringContext& context) {
    const bool isRealInput = !context.isComplex();
    Term x = isRealInput ? unsqueeze(context.getInput(), {-1}) : context.getRealOrComplexInput();
    const std::vector<Index> axesAttribute = context.getInts("axes");
    const Shape axes = resolveAxes(axesAttribute, x.getRank() - 1);
    const bool isForward = context.getBool("forward", true);
    if (axes.empty()) fail("the attribute \"axes\" is empty, but must list at least one axis");
    Operand count = 1;
    for (const Index axis : axes) count = count * emitDim(x, axis);
    const Term length = emitDim(x, axes.back());
    for (Index index = axes.rank() - 1; index >= 0; --index) {
        x = emit("DFT", {x, Term(), context.makeConstant(Tensor::scalar(axes[index]))}, {{"inverse", !isForward}});
        if (index == axes.rank() - 1 && isRealInput && context.getBool("onesided", true))
            x = slice(x, axes[index], 0, length / 2 + 1);
    }
    // ONNX scales the inverse transform by 1 / `count`, which matches "backward".
    const int normalization = context.getEnumIndex("normalization", {"backward", "ortho", "forward"});
    if (normalization == 0) return x;
    const Term floatCount = cast(count.getTerm(), x.getElementType());
    const Term factor = normalization == 1 ? sqrt(floatCount) : floatCount;
    return isForward ? x / factor : x * factor;
}

Term lowerRealOrImag(LoweringContext& context) {
    return selectIndex(context.getRealOrComplexInput(), -1, context.getVariant() == "real" ? 0 : 1);
}

Term lowerConj(LoweringContext& context) {
    const Term x = context.getRealOrComplexInput();
    return context.isComplex() ? x * context.makeConstant(x.getElementType(), {2}, {1, -1}) : x;
}

}  // namespace

LoweringDefs getSignalLowerings() {
    return {
        {"fft_r2c fft_c2c", "=", "x > out", lowerFft},
        {"as_real as_complex", "=", "x > out", lowerIdentity},
        {"real", "=", "x > out", lowerRealOrImag, "real"},
        {"imag", "=", "x > out", lowerRealOrImag},
        {"conj", "=", "x > out", lowerConj},
    };
}

}  // namespace opscope::paddle
