#include "core/ops/conv_matmul_common.h"
#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/einsum.h"
#include "kernels/gemm/matmul.h"
#include "kernels/misc/determinant.h"
#include "kernels/movement/gather.h"

namespace opscope::ops {
namespace {

Tensor computeMatMul(OpContext& context) {
    return multiplyByInput(context.getInput(0), context, 1, false, {.epilogue = context.epilogue});
}

Tensor applyScale(const Tensor& x, float factor) {
    if (factor == 1) return x;
    if (isInteger(x.type())) return kernels::cast(applyScale(kernels::cast(x, ElementType::Float64), factor), x.type());
    return x * factor;
}

OpKernel prepareGemm(Attributes& attributes) {
    return makeGemmKernel(attributes);
}

OpKernel prepareEinsum(Attributes& attributes) {
    return [equation = attributes.require<std::string>("equation")](OpContext& context) {
        return kernels::einsum(equation, context.getInputs());
    };
}

OpKernel prepareGroupedMatMul(Attributes& attributes) {
    return [isTransposed = attributes.getBool("transB")](OpContext& context) {
        const Tensor storedWeights = requireRank(context.getInput(1), 3, "the weight");
        const Tensor weights = isTransposed ? kernels::transposeMatrices(storedWeights) : storedWeights;
        Tensor product = kernels::groupedMatMul(context.getInput(0), weights, context.getInput(2));
        if (!context.hasInput(3)) return product;
        const Tensor bias = requireShape(context.getInput(3), weights.shape().withoutAxis(1), "the bias");
        return product + kernels::gather(bias, context.getInput(2), 0);
    };
}

Tensor computeDet(OpContext& context) {
    return kernels::determinant(context.getInput(0));
}

}  // namespace

Tensor multiplyByInput(const Tensor& a, const OpContext& context, Index input, bool isTransposed,
                       const kernels::GemmOptions& gemmOptions) {
    if (context.getInputShape(input).rank() < 2) return kernels::matMul(a, context.getInput(input));
    return kernels::matMul(a, getPackedMatrixInput(context, input, isTransposed), gemmOptions);
}

TensorKernel makeGemmKernel(Attributes& attributes) {
    const float alpha = attributes.getFloat("alpha", 1);
    const float beta = attributes.getFloat("beta", 1);
    const bool transposesA = attributes.getBool("transA");
    const bool transposesB = attributes.getBool("transB");
    if (attributes.getOpset() < 7) attributes.ignore("broadcast");
    const bool acceptsAnyRank = attributes.getOpset() >= 29;
    return [=](OpContext& context) {
        const Tensor storedA = context.getInput(0);
        const kernels::PackedMatrices b = getPackedMatrixInput(context, 1, transposesB);
        if (acceptsAnyRank && (storedA.rank() == 0 || !b.getBatchShape().empty()))
            fail("A must have at least 1 axis and B exactly 2, but they have {} and {}", storedA.rank(),
                 b.getBatchShape().rank() + 2);
        if ((storedA.rank() != 2 && !acceptsAnyRank) || !b.getBatchShape().empty())
            fail("A and B must be matrices, but have {} and {} axes", storedA.rank(), b.getBatchShape().rank() + 2);
        const Tensor a = transposesA && storedA.rank() > 1 ? kernels::transposeMatrices(storedA) : storedA;
        if (!context.hasInput(2) || beta == 0)
            return applyScale(kernels::matMul(a, b, {.epilogue = alpha == 1 ? context.epilogue : nullptr}), alpha);

        const Tensor addend = applyScale(context.getInput(2), beta);
        requireSameType(a, addend);
        if (alpha == 1 && addend.shape() == Shape{b.getColumnCount()})
            return kernels::matMul(a, b, {kernels::toContiguous(addend), context.epilogue});
        const Tensor product = applyScale(kernels::matMul(a, b), alpha);
        return product + addend.broadcastTo(product.shape());
    };
}

OperatorDefs getMatrixOperators() {
    return {
        {"Det", 11, 1, Category::Math, Arithmetic, prepareFunction<computeDet>},
        {"Einsum", 12, unlimitedCount, Category::MatMul, Arithmetic, prepareEinsum, {FlopFormula::Unknown}},
        {"Gemm", 1, 3, Category::MatMul, Arithmetic | AcceptsEpilogue, prepareGemm, {FlopFormula::MatMul}},
        {"GroupedMatMul", 29, 4, Category::MatMul, Arithmetic, prepareGroupedMatMul, {FlopFormula::MatMul}},
        {"MatMul",
         1,
         2,
         Category::MatMul,
         Arithmetic | AcceptsEpilogue,
         prepareFunction<computeMatMul>,
         {FlopFormula::MatMul}},
    };
}

}  // namespace opscope::ops
