#include "kernels/gemm/gemm.h"

#include "kernels/base/blocks.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scalar.h"
#include "kernels/base/scratch.h"
#include "kernels/simd/dispatch.h"

namespace opscope::kernels {
namespace {

// Enough rows to amortize streaming a panel, and few enough to stay in L2.
constexpr Index maxTaskRows = 240;
constexpr Index minTaskRows = 48;
constexpr Index tasksPerThread = 6;
// About this many multiply-adds in a register tile cost as much as one element access.
constexpr Index multiplyAddsPerElement = 16;

template <typename T>
void multiplyPanel(const simd::PanelGemmArgs<T>& args, ElementType bType) {
    if constexpr (std::is_same_v<T, std::int32_t>) {
        if (bType == ElementType::Int16) return simd::getActiveKernels().multiplyInt16Panel(args);
        if (bType == ElementType::Int8) return simd::getActiveKernels().multiplyInt8Panel(args);
    }
    if constexpr (std::is_same_v<T, float>) {
        simd::getActiveKernels().multiplyPanel(args);
    } else if constexpr (std::is_same_v<T, double>) {
        simd::getActiveKernels().multiplyDoublePanel(args);
    } else {
        const Index columnCount = args.columnCount;
        for (Index row = 0; row < args.rowCount; ++row) {
            T* sums = args.result + row * args.resultStride;
            for (Index column = 0; column < columnCount; ++column) sums[column] = args.bias ? args.bias[column] : 0;
            for (Index k = 0; k < args.kSize; ++k) {
                const T factor = args.a[args.rowOffsets[row] + args.kOffsets[k]];
                const T* weights = args.panel + k * columnCount;
                for (Index column = 0; column < columnCount; ++column)
                    sums[column] = scalar::add(sums[column], scalar::multiply(factor, weights[column]));
            }
        }
    }
}

/// No element's sum depends on how rows are partitioned into tasks, so the partitioning may depend on the thread count.
Index countRowBlocks(Index rowCount, Index tasksPerRowBlock, bool sharesPanel) {
    const Index threadCount = getThreadCount();
    const Index targetBlockCount =
        std::min(ceilDiv(tasksPerThread * threadCount, tasksPerRowBlock), rowCount / minTaskRows);
    const Index blockCount =
        std::max({ceilDiv(rowCount, maxTaskRows - simd::getActiveKernels().tileRows), targetBlockCount, Index{1}});
    return sharesPanel
               ? blockCount
               : std::min(roundUp(blockCount, threadCount), std::max<Index>(rowCount / (minTaskRows / 2), blockCount));
}

template <typename T>
void runGemmTyped(const GemmProblem& problem) {
    const PackedMatrices& b = problem.b;
    const Index rowCount = problem.rowGrid.sizes.getElementCount();
    const Index batchCount = problem.batchShape.getElementCount();
    const Index panelCount = ceilDiv(b.getColumnCount(), b.getPanelWidth());
    // Adjacent tasks run on one thread. They share rows of A, which that core has probably produced and will need
    // again, unless B is much larger to read; then they share a panel of B.
    const bool sharesPanel = b.getColumnCount() > 4 * rowCount;
    const Index rowBlockCount = countRowBlocks(rowCount, batchCount * panelCount, sharesPanel);
    const Index rowsPerTask = ceilDiv(rowCount, rowBlockCount);
    Shape rowStrides = problem.rowGrid.strides;
    const Shape rowSizes =
        mergeAxes(problem.rowGrid.sizes, Shape::makeAxes(problem.rowGrid.sizes.rank()), {&rowStrides, 1});
    const Index resultElementBytes = getByteWidth(problem.result.type());
    const std::vector<Index> kOffsets = computeOffsets(problem.kGrid);
    const Index taskCost = rowsPerTask * std::min(b.getPanelWidth(), b.getColumnCount()) *
                           (1 + b.getPackedKSize() / multiplyAddsPerElement);

    parallelFor(batchCount * rowBlockCount * panelCount, taskCost, [&](Index begin, Index end) {
        thread_local ScratchBuffer scratch;
        std::array<Index, maxTaskRows> rowOffsets;
        for (Index task = begin; task < end; ++task) {
            const Index batchIndex = task / (rowBlockCount * panelCount);
            const Index tileIndex = task % (rowBlockCount * panelCount);
            const Index rowBlock = sharesPanel ? tileIndex % rowBlockCount : tileIndex / panelCount;
            const Index row = rowBlock * rowCount / rowBlockCount;
            const Index column = (sharesPanel ? tileIndex / rowBlockCount : tileIndex % panelCount) * b.getPanelWidth();
            const Index matrixIndex = computeOffset(problem.batchShape, problem.bBatchStrides, batchIndex);
            const Index blockRowCount = (rowBlock + 1) * rowCount / rowBlockCount - row;
            fillOffsets(rowSizes, rowStrides, row, std::span(rowOffsets).first(blockRowCount));
            const Index resultOffset = computeOffset(problem.batchShape, problem.resultBatchStrides, batchIndex) +
                                       row * problem.resultRowStride + column;
            const Index columnCount = std::min(b.getPanelWidth(), b.getColumnCount() - column);
            const simd::Operand target{problem.result.data() + resultOffset * resultElementBytes,
                                       problem.resultRowStride};
            // If the epilogue changes the type, accumulate int32 in scratch memory.
            const simd::Operand sums =
                problem.result.type() == problem.a.type()
                    ? target
                    : simd::Operand{scratch.getFloats(blockRowCount * b.getPanelWidth()), b.getPanelWidth()};
            multiplyPanel<T>(
                {
                    .a = problem.a.data<T>() + computeOffset(problem.batchShape, problem.aBatchStrides, batchIndex),
                    .rowOffsets = rowOffsets.data(),
                    .kOffsets = kOffsets.data(),
                    .panel = b.getPanel<T>(matrixIndex, column),
                    .bias = problem.bias ? problem.bias.data<T>() + matrixIndex * b.getColumnCount() + column : nullptr,
                    .result = static_cast<T*>(sums.data),
                    .resultStride = sums.rowStride,
                    .rowCount = blockRowCount,
                    .kSize = b.getPackedKSize(),
                    .columnCount = columnCount,
                },
                b.getType());
            problem.fusedKernel.apply(sums, target, resultOffset / problem.resultRowStride, blockRowCount,
                                      resultOffset % problem.resultRowStride, columnCount);
        }
    });
}

}  // namespace

void runGemm(const GemmProblem& problem) {
    if (problem.result.size() == 0) return;
    visitNumber(problem.a.type(), [&]<typename T>(T) { runGemmTyped<T>(problem); });
}

std::vector<Index> computeOffsets(const OffsetGrid& grid) {
    std::vector<Index> offsets(grid.sizes.getElementCount());
    fillOffsets(grid.sizes, grid.strides, 0, offsets);
    return offsets;
}

}  // namespace opscope::kernels
