#include "kernels/gemm/matmul.h"

#include <map>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/int32_packing.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {

Tensor transposeMatrices(const Tensor& x) {
    if (x.rank() < 2) return x;
    return x.permute(Shape::makeAxes(x.rank() - 2) + Shape{x.rank() - 1, x.rank() - 2});
}

Tensor matMul(const Tensor& a, const Tensor& b) {
    if (b.rank() == 0) fail("the operand B is a scalar, but must have at least one axis");
    if (b.rank() > 1) return matMul(a, PackedMatrices(b));
    const Tensor product = matMul(a, PackedMatrices(reshape(b, {b.size(), 1})));
    return reshape(product, product.shape().takeFront(product.rank() - 1));
}

Tensor matMul(const Tensor& a, const PackedMatrices& b, const GemmOptions& options) {
    const auto describeB = [&] {
        return describe(b.getType(), b.getBatchShape() + Shape{b.getKSize(), b.getColumnCount()});
    };
    if (a.rank() == 0) fail("the operand A is a scalar, but must have at least one axis");
    if (a.type() != getGemmInputType(b.getType()))
        fail("{} and {} must have the same element type", describe(a), describeB());
    if (a.shape().back() != b.getKSize())
        fail("{} has {} columns, but {} has {} rows", describe(a), a.shape().back(), describeB(), b.getKSize());
    if (a.rank() == 1) {
        const Tensor product = matMul(reshape(a, {1, a.size()}), b, {options.bias, nullptr, options.zeroPoint});
        return reshape(product, product.shape().withoutAxis(product.rank() - 2));
    }

    const Index rowCount = a.shape()[a.rank() - 2];
    const Shape batchShape = broadcastShapes(a.shape().takeFront(a.rank() - 2), b.getBatchShape());
    const Tensor packedA = getPackFactor(b.getType()) > 1 ? packToInt32(a, a.rank() - 1) : a;
    const Tensor broadcastA = packedA.broadcastTo(batchShape + Shape{rowCount, b.getPackedKSize()});
    const Shape shape = batchShape + Shape{rowCount, b.getColumnCount()};
    const FusedKernel fusedKernel(options.epilogue, shape, Shape::makeAxes(shape.rank()));
    Tensor result(fusedKernel.getResultTypeOr(broadcastA.type()), shape);

    // With a single B matrix, the batch axes are folded into the rows.
    const Index batchRank = b.getBatchShape().getElementCount() == 1 ? 0 : batchShape.rank();
    const Index kAxis = broadcastA.rank() - 1;

    runGemm({
        .a = broadcastA,
        .rowGrid = {broadcastA.shape().takeFront(kAxis).dropFront(batchRank),
                    broadcastA.strides().takeFront(kAxis).dropFront(batchRank)},
        .kGrid = {{b.getPackedKSize()}, {broadcastA.strides().back()}},
        .b = b,
        .bias = b.foldZeroPointIntoBias(options.bias, options.zeroPoint),
        .result = result,
        .resultRowStride = b.getColumnCount(),
        .fusedKernel = fusedKernel,
        .batchShape = batchShape.takeFront(batchRank),
        .aBatchStrides = broadcastA.strides(),
        .bBatchStrides = b.computeBatchStrides(batchShape),
        .resultBatchStrides = result.strides(),
    });
    return result;
}

Tensor groupedMatMul(const Tensor& input, const Tensor& weights, const Tensor& groupIndices) {
    requireSameType(input, weights);
    requireShape(weights, {-1, requireRank(input, 2, "the input").shape()[1], -1}, "the weight tensor");
    const Index selectionCount = requireShape(groupIndices, {input.shape()[0], -1}, "group_indices").shape()[1];
    const Index columnCount = weights.shape()[2];
    std::map<Index, std::vector<Index>> selectionsByGroup;
    for (Index selection = 0; const Index group : toIntegers(groupIndices)) {
        if (group < 0 || group >= weights.shape()[0])
            fail("the group index {} is out of range for {} groups", group, weights.shape()[0]);
        selectionsByGroup[group].push_back(selection++);
    }
    const Tensor result(input.type(), {groupIndices.size(), columnCount});
    for (const auto& [group, selections] : selectionsByGroup) {
        const Tensor rowIndices = Tensor::vector(selections) / Tensor::scalar(selectionCount);
        const Tensor product = cast(matMul(gather(input, rowIndices, 0), selectIndex(weights, 0, group)), input.type());
        for (Index row = 0; row < std::ssize(selections); ++row)
            copyInto(result.slice(0, selections[row], 1), product.slice(0, row, 1));
    }
    return reshape(result, groupIndices.shape() + Shape{columnCount});
}

}  // namespace opscope::kernels
