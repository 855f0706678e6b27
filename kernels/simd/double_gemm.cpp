// The float64 GEMM, which comparisons use as their reference.

#include "kernels/simd/loops.h"

namespace opscope::simd {
namespace {

constexpr int tileRows = 6;
constexpr int tileColumns = panelVectors * laneCount / 2;

/// Out-of-range rows repeat the last row, so that an element's sum does not depend on task boundaries.
template <int ColumnCount>
[[gnu::flatten]] void multiplyTile(const PanelGemmArgs<double>& args, Index firstRow, Index column) {
    using Row = Eigen::Array<double, ColumnCount, 1>;
    Row sums[tileRows];
    const double* rowPointers[tileRows];
    UNROLLED for (int row = 0; row < tileRows; ++row) {
        sums[row] = args.bias ? Row(Row::Map(args.bias + column)) : Row::Zero();
        rowPointers[row] = args.a + args.rowOffsets[std::min(firstRow + row, args.rowCount - 1)];
    }
    for (Index k = 0; k < args.kSize; ++k) {
        const Row weights = Row::Map(args.panel + k * args.columnCount + column);
        UNROLLED for (int row = 0; row < tileRows; ++row) sums[row] += rowPointers[row][args.kOffsets[k]] * weights;
    }
    UNROLLED for (int row = 0; row < tileRows; ++row) {
        if (firstRow + row < args.rowCount)
            Row::Map(args.result + (firstRow + row) * args.resultStride + column) = sums[row];
    }
}

}  // namespace

void multiplyDoublePanel(const PanelGemmArgs<double>& args) {
    constexpr int narrowColumns = laneCount / 2;
    for (Index row = 0; row < args.rowCount; row += tileRows) {
        Index column = 0;
        for (; column + tileColumns <= args.columnCount; column += tileColumns)
            multiplyTile<tileColumns>(args, row, column);
        for (; column + narrowColumns <= args.columnCount; column += narrowColumns)
            multiplyTile<narrowColumns>(args, row, column);
        for (; column < args.columnCount; ++column) multiplyTile<1>(args, row, column);
    }
}

}  // namespace opscope::simd
