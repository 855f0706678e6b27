#include "core/ops/prepacked_weights.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/gather.h"
#include "kernels/tensor/error.h"

namespace opscope::ops {

using kernels::PackedMatrices;

namespace {

// Rows are read individually if the embedding table has this many times more rows than there are indices.
constexpr Index minSparseReadRatio = 16;
// One read costs about as much as touching this many elements.
constexpr Index readCost = 2048;

Tensor gatherStoredRows(const Weight& table, const Tensor& indices) {
    const std::vector<Index> rowIndices = kernels::toIntegers(indices);
    const Shape rowShape = table.getShape().dropFront(1);
    const Tensor rows(table.getType(), Shape{indices.size()} + rowShape);
    kernels::parallelFor(indices.size(), readCost, [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index)
            kernels::copyInto(rows.slice(0, index, 1),
                              table.readRows(kernels::resolveIndex(rowIndices[index], table.getShape()[0]), 1));
    });
    return kernels::reshape(rows, indices.shape() + rowShape);
}

}  // namespace

PackedMatrices packWeight(const Weight& weight, bool isTransposed, ElementType type, RowConverter convert) {
    const auto readRows = [&](Index first, Index count) { return convert(weight.readRows(first, count), first); };
    const Shape& shape = weight.getShape();
    return isTransposed ? PackedMatrices::fromColumns(type, {}, shape[1], shape[0], readRows)
                        : PackedMatrices::fromRows(type, shape[0], shape[1], readRows);
}

kernels::PackedConvWeights packConvWeights(const Weight& weight, Index groupCount, ElementType type,
                                           RowConverter convert) {
    return {type, weight.getShape(), groupCount,
            [&](Index first, Index count) { return convert(weight.readRows(first, count), first); }};
}

PackedMatrices getPackedMatrixInput(const OpContext& context, Index input, bool isTransposed) {
    const Weight* weight = context.getWeight(input);
    if (!weight || weight->getShape().rank() != 2) {
        const Tensor matrix = context.getInput(input);
        if (matrix.rank() < 2) fail("input {} is {}, but must be a matrix", input, describe(matrix));
        return PackedMatrices(isTransposed ? kernels::transposeMatrices(matrix) : matrix);
    }
    return *getPrepackedInput(context, input, {isTransposed ? 1 : 0}, {}, [&](const Weight& matrix) {
        return packWeight(matrix, isTransposed, kernels::getWidenedType(matrix.getType()),
                          [](const Tensor& rows, Index /*first*/) { return kernels::widenToFloat32(rows); });
    });
}

Tensor gatherFromInput(const OpContext& context, Index input, const Tensor& indices) {
    const Weight* table = context.getWeight(input);
    if (table && !table->isLoaded() && table->getShape().rank() > 1 &&
        indices.size() * minSparseReadRatio < table->getShape()[0])
        return gatherStoredRows(*table, indices);
    return kernels::gather(context.getInputValue(input).tensor(), indices, 0);
}

}  // namespace opscope::ops
