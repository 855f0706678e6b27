#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

Term transposeIf(Term x, bool isTransposed) {
    return isTransposed && x.getRank() > 1 ? moveAxis(x, -1, -2) : x;
}

Term lowerMatMul(LoweringContext& context) {
    Term x = context.getInput();
    Term y = context.getInput("y");
    // If the other operand is a vector, swapping the operands replaces the Transpose, which ONNX Runtime would fuse
    // incorrectly.
    if ((context.getBool("transpose_x") && y.getRank() == 1) || (context.getBool("transpose_y") && x.getRank() == 1)) {
        std::swap(x, y);
    } else {
        x = transposeIf(x, context.getBool("transpose_x"));
        y = transposeIf(y, context.getBool("transpose_y"));
    }
    const Term result = emit("MatMul", {x, y});
    return result * context.getFloat("alpha", 1);
}

Term lowerLinear(LoweringContext& context) {
    return emit("MatMul",
                {context.getInput(), transposeIf(context.getInput("weight"), context.getBool("transpose_weight"))}) +
           context.getInput("bias");
}

/// Flattens each operand to a matrix, whose rows are its first `xRowRank` or `yRowRank` axes.
Term emitFlattenedMatMul(Term x, Index xRowRank, Term y, Index yRowRank) {
    const auto flattenToMatrix = [](Term operand, Index rowRank) {
        return operand.getRank() == 2 && rowRank == 1 ? operand : emit("Flatten", {operand}, {{"axis", rowRank}});
    };
    const Term result = emit("MatMul", {flattenToMatrix(x, xRowRank), flattenToMatrix(y, yRowRank)});
    return xRowRank == 1 && y.getRank() - 1 == yRowRank
               ? result
               : reshape(result, {emitShape(x, 0, xRowRank), emitShape(y, yRowRank)});
}

Term lowerFullyConnected(LoweringContext& context) {
    if (context.getBool("padding_weights"))
        fail("padding_weights = true (a CPU-specific weight layout) is not supported");
    Term y = emitFlattenedMatMul(context.getInput(), context.getInt("in_num_col_dims", 1), context.getInput("w"), 1);
    if (context.hasInput("bias")) y = y + flatten(context.getInput("bias"));
    return context.getEnumIndex("activation_type", {"", "relu"}) == 1 ? emit("Relu", {y}) : y;
}

Term lowerAddmm(LoweringContext& context) {
    return emit("Gemm", {context.getInput(), context.getInput("y"), context.getInput("input")},
                {{"alpha", context.getFloat("alpha", 1)}, {"beta", context.getFloat("beta", 1)}});
}

}  // namespace

LoweringDefs getMatMulLowerings() {
    return {
        {"matmul legacy_matmul bmm mv", "matmul matmul_v2 bmm mv",
         "x y|Vec ; transpose_x|trans_x transpose_y|trans_y > out", lowerMatMul},
        {"matmul_with_flatten", "mul", "x y > out",
         [](LoweringContext& context) {
             return emitFlattenedMatMul(context.getInput(), context.getInt("x_num_col_dims", 1), context.getInput("y"),
                                        context.getInt("y_num_col_dims", 1));
         }},
        {"linear_v2", "", "x weight bias > out", lowerLinear},
        {"fc", "=", "x|Input w bias > out", lowerFullyConnected},
        {"addmm", "=", "input x y > out", lowerAddmm},
        {"dot", "=", "x y > out",
         [](LoweringContext& context) {
             return reduce("ReduceSum", context.getInput() * context.getInput("y"), {-1});
         }},
        {"einsum", "=", "x|Operands > out",
         [](LoweringContext& context) {
             return emit("Einsum", context.getInputs("x"), {{"equation", context.getString("equation", "")}});
         }},
    };
}

}  // namespace opscope::paddle
