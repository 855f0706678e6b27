#include "kernels/simd/loops.h"

namespace opscope::simd {

[[gnu::flatten]] void transpose(const float* source, Index sourceStride, float* target, Index targetStride,
                                Index rowCount, Index columnCount) {
    const Index alignedRowCount = rowCount - rowCount % laneCount;
    const Index alignedColumnCount = columnCount - columnCount % laneCount;
    for (Index column = 0; column < alignedColumnCount; column += laneCount) {
        for (Index row = 0; row < alignedRowCount; row += laneCount) {
            // Eigen transposes a laneCount x laneCount tile with shuffles.
            Eigen::Array<float, laneCount, laneCount> tile;
            unroll<laneCount>(
                [&](auto index) { tile.col(index()) = load(source + (row + index) * sourceStride + column); });
            tile.transposeInPlace();
            unroll<laneCount>(
                [&](auto index) { store(target + (column + index) * targetStride + row, tile.col(index())); });
        }
    }
    const auto transposeScalar = [&](Index firstRow, Index endRow, Index firstColumn) {
        for (Index column = firstColumn; column < columnCount; ++column)
            for (Index row = firstRow; row < endRow; ++row)
                std::memcpy(target + column * targetStride + row, source + row * sourceStride + column, sizeof(float));
    };
    transposeScalar(0, alignedRowCount, alignedColumnCount);
    if (alignedRowCount < rowCount) transposeScalar(alignedRowCount, rowCount, 0);
}

}  // namespace opscope::simd
