#include "kernels/gemm/packed_matrices.h"

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/int32_packing.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

// Approximate size of a chunk read from a file, chosen so that the chunk is still in cache when it is packed.
constexpr Index elementsPerChunk = 32768;

}  // namespace

PackedMatrices::PackedMatrices(ElementType type, const Shape& batchShape, Index kSize, Index columnCount)
    : type_(type),
      batchShape_(batchShape),
      kSize_(kSize),
      packedKSize_(ceilDiv(kSize, getPackFactor(type))),
      columnCount_(columnCount),
      panelWidth_(simd::getActiveKernels().panelWidth),
      paddedColumnCount_(roundUp(columnCount, type == ElementType::Float32 || getPackFactor(type) > 1
                                                  ? simd::getActiveKernels().laneCount
                                                  : 1)),
      storage_(getAccumulatorType(type), {batchShape.getElementCount(), paddedColumnCount_, packedKSize_}) {}

PackedMatrices::PackedMatrices(const Tensor& matrices)
    : PackedMatrices(matrices.type(), matrices.shape().takeFront(matrices.rank() - 2),
                     matrices.shape()[matrices.rank() - 2], matrices.shape().back()) {
    packBlock(matrices, 0, 0, 0);
    sumColumns();
}

PackedMatrices PackedMatrices::fromRows(ElementType type, Index kSize, Index columnCount, RowReader readRows) {
    PackedMatrices packed(type, {}, kSize, columnCount);
    const Index rowsPerChunk = roundUp(ceilDiv(elementsPerChunk, std::max<Index>(columnCount, 1)), getPackFactor(type));
    parallelFor(ceilDiv(kSize, rowsPerChunk), elementsPerChunk, [&](Index begin, Index end) {
        for (Index row = begin * rowsPerChunk; row < end * rowsPerChunk; row += rowsPerChunk)
            packed.packBlock(readRows(row, std::min(rowsPerChunk, kSize - row)), 0, row, 0);
    });
    packed.sumColumns();
    return packed;
}

PackedMatrices PackedMatrices::fromColumns(ElementType type, const Shape& batchShape, Index kSize, Index columnCount,
                                           RowReader readRows) {
    PackedMatrices packed(type, batchShape, kSize, columnCount);
    const Index columnsPerChunk = roundUp(ceilDiv(elementsPerChunk, std::max<Index>(kSize, 1)), packed.panelWidth_);
    const Index chunksPerMatrix = ceilDiv(columnCount, columnsPerChunk);
    parallelFor(batchShape.getElementCount() * chunksPerMatrix, std::min(columnsPerChunk, columnCount) * kSize,
                [&](Index begin, Index end) {
                    for (Index chunk = begin; chunk < end; ++chunk) {
                        const Index matrixIndex = chunk / chunksPerMatrix;
                        const Index column = chunk % chunksPerMatrix * columnsPerChunk;
                        const Index width = std::min(columnsPerChunk, columnCount - column);
                        const Tensor stored =
                            reshape(readRows(matrixIndex * columnCount + column, width), {width, kSize});
                        packed.packBlock(stored.permute({1, 0}), matrixIndex, 0, column);
                    }
                });
    packed.sumColumns();
    return packed;
}

Shape PackedMatrices::computeBatchStrides(const Shape& batchShape) const {
    const Shape alignedShape = Shape::makeFilled(batchShape.rank() - batchShape_.rank(), 1) + batchShape_;
    Shape strides = computeRowMajorStrides(alignedShape);
    for (Index axis = 0; axis < batchShape.rank(); ++axis)
        if (alignedShape[axis] == 1) strides[axis] = 0;
    return strides;
}

void PackedMatrices::sumColumns() {
    if (type_ != ElementType::Int8) return;
    const auto multiply = simd::getActiveKernels().multiplyInt8Panel;
    if (!multiply) throwUnsupportedType(type_);
    columnSums_ = Tensor(ElementType::Int32, {batchShape_.getElementCount() * columnCount_});
    const std::int32_t ones = 0x01010101;
    const std::vector<Index> zeros(packedKSize_ + 1);
    const Index panelCount = ceilDiv(columnCount_, panelWidth_);
    parallelFor(batchShape_.getElementCount() * panelCount, packedKSize_ * panelWidth_, [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index) {
            const Index column = index % panelCount * panelWidth_;
            multiply({&ones, zeros.data(), zeros.data(), getPanel<std::int32_t>(index / panelCount, column), nullptr,
                      columnSums_.data<std::int32_t>() + index / panelCount * columnCount_ + column, 0, 1, packedKSize_,
                      std::min(panelWidth_, columnCount_ - column)});
        }
    });
}

Tensor PackedMatrices::foldZeroPointIntoBias(const Tensor& bias, std::uint8_t zeroPoint) const {
    if (zeroPoint == 0) return bias;
    const Tensor correction = columnSums_ * -static_cast<double>(zeroPoint);
    return bias ? correction + bias : correction;
}

void PackedMatrices::packBlock(const Tensor& source, Index firstMatrix, Index firstRow, Index firstColumn) const {
    const Index rowAxis = source.rank() - 2;
    const Tensor block = getPackFactor(type_) > 1 ? packToInt32(source, rowAxis) : source;
    firstRow /= getPackFactor(type_);
    const Shape batchShape = block.shape().takeFront(rowAxis);
    const Shape blockBatchStrides = block.strides().takeFront(rowAxis);
    const Index rowCount = block.shape()[rowAxis];
    const Index columnStride = block.strides().back();
    Shape matrixStrides = computeRowMajorStrides(batchShape);
    for (Index& stride : matrixStrides) stride *= paddedColumnCount_ * packedKSize_;

    const auto packPanels = [&](Index column, Index panelCount, Index usedWidth, Index width) {
        const Index start = (firstMatrix * paddedColumnCount_ + firstColumn + column) * packedKSize_ + firstRow * width;
        const Tensor target = storage_.makeView(batchShape + Shape{panelCount, rowCount, width},
                                                matrixStrides + Shape{width * packedKSize_, width, 1}, start);
        const Shape sourceStrides{width * columnStride, block.strides()[rowAxis], columnStride};
        const Index columnAxis = target.rank() - 1;
        copyInto(target.slice(columnAxis, 0, usedWidth),
                 block.makeView(batchShape + Shape{panelCount, rowCount, usedWidth}, blockBatchStrides + sourceStrides,
                                column * columnStride));
        if (usedWidth < width)
            copyInto(target.slice(columnAxis, usedWidth, width - usedWidth), makeZeroScalar(block.type()));
    };
    const Index fullPanelCount = block.shape().back() / panelWidth_;
    const Index packedColumnCount = fullPanelCount * panelWidth_;
    const Index remainingColumnCount = block.shape().back() - packedColumnCount;
    if (fullPanelCount > 0) packPanels(0, fullPanelCount, panelWidth_, panelWidth_);
    if (remainingColumnCount > 0)
        packPanels(packedColumnCount, 1, remainingColumnCount, paddedColumnCount_ - firstColumn - packedColumnCount);
}

}  // namespace opscope::kernels
