#include "kernels/sequence/blocked_attention.h"

#include "kernels/base/parallel.h"
#include "kernels/base/scratch.h"
#include "kernels/gemm/gemm.h"
#include "kernels/simd/dispatch.h"

namespace opscope::kernels {
namespace {

constexpr Index maxBlockRows = 48;

Shape getBatchShape(const Tensor& matrices) {
    return matrices.shape().takeFront(matrices.rank() - 2);
}

/// Multiplies by each panel of `b`, setting `args.panel` and `args.columnCount`. `args.result` spans all columns.
void multiplyByPanels(simd::FloatPanelGemmArgs args, const PackedMatrices& b, Index matrixIndex) {
    for (Index column = 0; column < b.getColumnCount(); column += b.getPanelWidth()) {
        args.panel = b.getPanel<float>(matrixIndex, column);
        args.columnCount = std::min(b.getPanelWidth(), b.getColumnCount() - column);
        simd::getActiveKernels().multiplyPanel(args);
        args.result += args.columnCount;
    }
}

}  // namespace

Tensor computeBlockedAttention(const Tensor& queries, const Tensor& transposedKeys, FusedElementwise& fusion,
                               const Tensor& values) {
    for (const Tensor* matrices : {&queries, &transposedKeys, &values})
        if (matrices->type() != ElementType::Float32 || matrices->rank() < 2 || matrices->size() == 0) return {};
    const Shape batchShape = getBatchShape(queries);
    const Index rowAxis = batchShape.rank();
    for (const Tensor* matrices : {&transposedKeys, &values})
        if (!canBroadcast(batchShape, getBatchShape(*matrices)) ||
            broadcastShapes(batchShape, getBatchShape(*matrices)) != batchShape)
            return {};
    const Index rowCount = queries.shape()[rowAxis];
    const Index keyCount = transposedKeys.shape().back();
    if (queries.shape().back() != transposedKeys.shape()[transposedKeys.rank() - 2] ||
        keyCount != values.shape()[values.rank() - 2])
        return {};
    const FusedKernel fusedKernel(&fusion, batchShape + Shape{rowCount, keyCount}, Shape::makeAxes(queries.rank()),
                                  FusedKernel::RowCoverage::Full);
    if (!fusedKernel) return {};

    const PackedMatrices packedKeys(transposedKeys);
    const PackedMatrices packedValues(values);
    const Shape keyStrides = packedKeys.computeBatchStrides(batchShape);
    const Shape valueStrides = packedValues.computeBatchStrides(batchShape);
    // In the memory order of `queries`, the heads are adjacent again, so merging them needs no copy.
    const Shape order =
        queries.getMemoryOrder().back() == rowAxis + 1 ? queries.getMemoryOrder() : Shape::makeAxes(queries.rank());
    Tensor result(queries.type(), batchShape + Shape{rowCount, packedValues.getColumnCount()}, order);
    const std::vector<Index> kOffsets = computeOffsets({{packedKeys.getKSize()}, {queries.strides().back()}});
    const std::vector<Index> keyOffsets = computeOffsets({{keyCount}, {1}});
    // The extra padding avoids cache set conflicts between rows.
    const Index scoreStride = ScratchBuffer::alignToCacheLine(keyCount + 1);
    const std::vector<Index> queryRowOffsets = computeOffsets({{maxBlockRows}, {queries.strides()[rowAxis]}});
    const std::vector<Index> scoreRowOffsets = computeOffsets({{maxBlockRows}, {scoreStride}});
    const Index blockCount = ceilDiv(rowCount, maxBlockRows);
    parallelFor(batchShape.getElementCount() * blockCount, (rowCount / blockCount + 4) * keyCount * 4,
                [&](Index begin, Index end) {
                    thread_local ScratchBuffer scratch;
                    float* const scores = scratch.getFloats(ceilDiv(rowCount, blockCount) * scoreStride);
                    for (Index task = begin; task < end; ++task) {
                        const Index batchIndex = task / blockCount;
                        const Index row = task % blockCount * rowCount / blockCount;
                        const Index count = (task % blockCount + 1) * rowCount / blockCount - row;
                        const auto getBlockStart = [&](const Tensor& matrices) {
                            return matrices.data<float>() + computeOffset(batchShape, matrices.strides(), batchIndex) +
                                   row * matrices.strides()[rowAxis];
                        };
                        multiplyByPanels({.a = getBlockStart(queries),
                                          .rowOffsets = queryRowOffsets.data(),
                                          .kOffsets = kOffsets.data(),
                                          .result = scores,
                                          .resultStride = scoreStride,
                                          .rowCount = count,
                                          .kSize = packedKeys.getKSize()},
                                         packedKeys, computeOffset(batchShape, keyStrides, batchIndex));
                        fusedKernel.apply({scores, scoreStride}, batchIndex * rowCount + row, count, 0, keyCount);
                        multiplyByPanels({.a = scores,
                                          .rowOffsets = scoreRowOffsets.data(),
                                          .kOffsets = keyOffsets.data(),
                                          .result = getBlockStart(result),
                                          .resultStride = result.strides()[rowAxis],
                                          .rowCount = count,
                                          .kSize = keyCount},
                                         packedValues, computeOffset(batchShape, valueStrides, batchIndex));
                    }
                });
    return result;
}

}  // namespace opscope::kernels
