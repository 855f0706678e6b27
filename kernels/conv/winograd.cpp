// The output is split into 4x4 tiles, each computed from 6x6 inputs. The transformed inputs and weights are multiplied
// pointwise, which amounts to 36 GEMMs over the channels. The weights are transformed on demand, one chunk at a time:
// that is cheap compared with the GEMMs, and caching them would take four times the memory and bandwidth.

#include "kernels/conv/winograd.h"

#include <cmath>
#include <numeric>

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scratch.h"
#include "kernels/simd/dispatch.h"

namespace opscope::kernels {
namespace {

constexpr Index inputTileSize = simd::winogradInputTileSize;
constexpr Index outputTileSize = simd::winogradOutputTileSize;
constexpr Index pointsPerTile = inputTileSize * inputTileSize;
constexpr Index kernelTapCount = 9;
// With these sizes, a task's transformed inputs, weights and sums roughly fill the L2 cache.
constexpr Index maxTilesPerTask = 30;
constexpr Index channelsPerChunk = 32;
// Avoids cache set conflicts between adjacent tiles and points.
constexpr Index stridePadding = 16;
// A tile's rounding error scales with its largest element. In a tile whose magnitude exceeds the median by this factor,
// the error dominates the smaller elements.
constexpr float maxMagnitudeRatio = 1024;

struct TileOrigin {
    Index batchIndex;
    Index y;
    Index x;
};

class WinogradConvolution {
public:
    WinogradConvolution(const Tensor& x, const Window& window, const PackedMatrices& weights, const Tensor& bias,
                        const FusedKernel& fusedKernel, const Tensor& result)
        : x_(toMemoryOrder(x, getChannelsLastOrder(4))),
          window_(window),
          weights_(weights),
          fusedKernel_(fusedKernel),
          result_(result),
          zeros_(std::max(channelCount_, weights.getColumnCount())),
          bias_(bias ? bias.data<float>() : zeros_.data()),
          magnitudes_(tileCount_ * panelCount_) {}

    bool run() {
        // No element's sum depends on the partitioning, so the partitioning may depend on the thread count.
        const Index threadCount = getThreadCount();
        Index blockCount = ceilDiv(tileCount_, maxTilesPerTask);
        const Index panelGroupCount =
            std::min(panelCount_, blockCount >= 2 * threadCount ? 1 : threadCount / std::gcd(blockCount, threadCount));
        if (panelGroupCount == 1) blockCount = std::min(roundUp(blockCount, threadCount), tileCount_);
        parallelFor(blockCount * panelGroupCount, elementsPerTask, [&](Index begin, Index end) {
            for (Index task = begin; task < end; ++task) {
                const Index block = task / panelGroupCount;
                const Index panelGroup = task % panelGroupCount;
                runTask(block * tileCount_ / blockCount, (block + 1) * tileCount_ / blockCount,
                        panelGroup * panelCount_ / panelGroupCount, (panelGroup + 1) * panelCount_ / panelGroupCount);
            }
        });
        return isNumericallySafe();
    }

private:
    TileOrigin getTileOrigin(Index tile) const {
        return {tile / (tileRowCount_ * tileColumnCount_), tile / tileColumnCount_ % tileRowCount_ * outputTileSize,
                tile % tileColumnCount_ * outputTileSize};
    }

    void runTask(Index firstTile, Index endTile, Index firstPanel, Index endPanel) {
        thread_local ScratchBuffer scratch;
        const Index tileCount = endTile - firstTile;
        const Index panelWidth = weights_.getPanelWidth();
        const Index inputStride = pointsPerTile * ScratchBuffer::alignToCacheLine(channelCount_) + stridePadding;
        const Index sumStride = pointsPerTile * panelWidth + stridePadding;
        float* const inputs = scratch.getFloats(tileCount * (inputStride + sumStride) +
                                                pointsPerTile * (channelsPerChunk * panelWidth + stridePadding));
        float* const sums = inputs + tileCount * inputStride;
        float* const weightChunk = sums + tileCount * sumStride;
        std::array<Index, maxTilesPerTask> rowOffsets;
        for (Index tile = 0; tile < tileCount; ++tile) {
            rowOffsets[tile] = tile * inputStride;
            transformInput(getTileOrigin(firstTile + tile), inputs + rowOffsets[tile]);
        }
        for (Index panel = firstPanel; panel < endPanel; ++panel) {
            const Index column = panel * panelWidth;
            const Index columnCount = std::min(panelWidth, weights_.getColumnCount() - column);
            multiplyTiles({.a = inputs,
                           .rowOffsets = rowOffsets.data(),
                           .result = sums,
                           .resultStride = sumStride,
                           .rowCount = tileCount,
                           .columnCount = roundUp(columnCount, kernels_.laneCount)},
                          column, weightChunk);
            for (Index tile = 0; tile < tileCount; ++tile)
                magnitudes_[(firstTile + tile) * panelCount_ + panel] = transformOutput(
                    getTileOrigin(firstTile + tile), sums + tile * sumStride, column, columnCount, weightChunk);
            if (fusedKernel_) applyEpilogue(firstTile, endTile, column, columnCount);
        }
    }

    void transformInput(TileOrigin origin, float* target) const {
        std::array<const float*, pointsPerTile> sources;
        std::array<float*, pointsPerTile> targets;
        const Shape& strides = x_.strides();
        for (Index point = 0; point < pointsPerTile; ++point) {
            const Index y = origin.y + point / inputTileSize - window_.padsBefore[0];
            const Index x = origin.x + point % inputTileSize - window_.padsBefore[1];
            const bool isInside = y >= 0 && y < x_.shape()[2] && x >= 0 && x < x_.shape()[3];
            sources[point] = isInside
                                 ? x_.data<float>() + origin.batchIndex * strides[0] + y * strides[2] + x * strides[3]
                                 : zeros_.data();
            targets[point] = target + point * ScratchBuffer::alignToCacheLine(channelCount_);
        }
        kernels_.transformInputs({sources.data(), targets.data(), channelCount_});
    }

    /// `baseArgs` describes the GEMM of the first point, without its B panel and K range.
    void multiplyTiles(const simd::FloatPanelGemmArgs& baseArgs, Index column, float* weightChunk) const {
        std::array<Index, channelsPerChunk> kOffsets;
        std::iota(kOffsets.begin(), kOffsets.end(), 0);
        const Index width = baseArgs.columnCount;
        for (Index channel = 0; channel < channelCount_; channel += channelsPerChunk) {
            const Index kSize = std::min(channelsPerChunk, channelCount_ - channel);
            std::array<const float*, kernelTapCount> sources;
            std::array<float*, pointsPerTile> targets;
            for (Index tap = 0; tap < kernelTapCount; ++tap)
                sources[tap] = weights_.getPanel<float>(0, column) + (channel * kernelTapCount + tap) * width;
            for (Index point = 0; point < pointsPerTile; ++point)
                targets[point] = weightChunk + point * (kSize * width + stridePadding);
            kernels_.transformWeights({sources.data(), targets.data(), width, kSize, kernelTapCount * width, width});

            simd::FloatPanelGemmArgs args = baseArgs;
            args.kOffsets = kOffsets.data();
            args.kSize = kSize;
            args.accumulates = channel > 0;
            for (Index point = 0; point < pointsPerTile; ++point) {
                args.a = baseArgs.a + point * ScratchBuffer::alignToCacheLine(channelCount_) + channel;
                args.panel = targets[point];
                args.result = baseArgs.result + point * weights_.getPanelWidth();
                // Prefetches the next chunk's weights during these GEMMs.
                args.prefetchData =
                    sources[0] + kSize * width * (kernelTapCount * (pointsPerTile + point)) / pointsPerTile;
                args.prefetchCount = kSize * width * kernelTapCount / pointsPerTile;
                kernels_.multiplyPanel(args);
            }
        }
    }

    Index getRowIndex(TileOrigin origin) const {
        return (origin.batchIndex * window_.outputShape[0] + origin.y) * window_.outputShape[1] + origin.x;
    }

    float* getResultPointer(Index row, Index column) const {
        return result_.data<float>() + row * weights_.getColumnCount() + column;
    }

    /// Writes the outputs that lie beyond the result's edge to `discardBuffer`.
    float transformOutput(TileOrigin origin, const float* sums, Index column, Index columnCount,
                          float* discardBuffer) const {
        std::array<const float*, pointsPerTile> sources;
        std::array<float*, outputTileSize * outputTileSize> targets;
        for (Index point = 0; point < pointsPerTile; ++point) sources[point] = sums + point * weights_.getPanelWidth();
        for (Index index = 0; index < std::ssize(targets); ++index) {
            const TileOrigin position{origin.batchIndex, origin.y + index / outputTileSize,
                                      origin.x + index % outputTileSize};
            const bool isInside = position.y < window_.outputShape[0] && position.x < window_.outputShape[1];
            targets[index] = isInside ? getResultPointer(getRowIndex(position), column) : discardBuffer;
        }
        return kernels_.transformOutputs({sources.data(), targets.data(), columnCount}, bias_ + column);
    }

    void applyEpilogue(Index firstTile, Index endTile, Index column, Index columnCount) const {
        for (Index tile = firstTile, runLength = 0; tile < endTile; tile += runLength) {
            runLength = std::min(endTile - tile, tileColumnCount_ - tile % tileColumnCount_);
            const TileOrigin origin = getTileOrigin(tile);
            const Index width = std::min(runLength * outputTileSize, window_.outputShape[1] - origin.x);
            const Index height = std::min(outputTileSize, window_.outputShape[0] - origin.y);
            const Index rowsPerCall = width == window_.outputShape[1] ? height : 1;
            for (Index tileRow = 0; tileRow < height; tileRow += rowsPerCall) {
                const Index row = getRowIndex({origin.batchIndex, origin.y + tileRow, origin.x});
                fusedKernel_.apply({getResultPointer(row, column), weights_.getColumnCount()}, row, width * rowsPerCall,
                                   column, columnCount);
            }
        }
    }

    bool isNumericallySafe() const {
        std::vector<float> tileMagnitudes(tileCount_);
        for (Index index = 0; index < std::ssize(magnitudes_); ++index)
            tileMagnitudes[index / panelCount_] += magnitudes_[index];
        if (!std::ranges::all_of(tileMagnitudes, [](float magnitude) { return std::isfinite(magnitude); }))
            return false;
        const auto median = tileMagnitudes.begin() + (tileCount_ - 1) / 2;
        std::ranges::nth_element(tileMagnitudes, median);
        return std::ranges::max(tileMagnitudes) <= maxMagnitudeRatio * *median;
    }

    const simd::KernelSet& kernels_ = simd::getActiveKernels();
    const Tensor x_;
    const Window& window_;
    const PackedMatrices& weights_;
    const FusedKernel& fusedKernel_;
    const Tensor& result_;
    const Index channelCount_ = x_.shape()[1];
    const Index tileRowCount_ = ceilDiv(window_.outputShape[0], outputTileSize);
    const Index tileColumnCount_ = ceilDiv(window_.outputShape[1], outputTileSize);
    const Index tileCount_ = x_.shape()[0] * tileRowCount_ * tileColumnCount_;
    const Index panelCount_ = ceilDiv(weights_.getColumnCount(), weights_.getPanelWidth());
    const std::vector<float> zeros_;
    const float* const bias_;
    /// The sum of the absolute outputs, without their bias, for each tile and panel.
    std::vector<float> magnitudes_;
};

}  // namespace

bool shouldUseWinograd(const Tensor& x, const Window& window, Index filterCount) {
    constexpr Index minChannelCount = 16;
    // Below this count, direct convolution takes microseconds and has less rounding error.
    constexpr double minMultiplyCount = 1 << 22;
    if (x.type() != ElementType::Float32 || window.kernel != Shape{3, 3} || window.strides != Shape{1, 1} ||
        window.dilations != Shape{1, 1} || std::min(x.shape()[1], filterCount) < minChannelCount)
        return false;
    const Index positionCount = x.shape()[0] * window.outputShape.getElementCount();
    const Index tileCount =
        x.shape()[0] * ceilDiv(window.outputShape[0], outputTileSize) * ceilDiv(window.outputShape[1], outputTileSize);
    // Transforming the weights costs about as much as this many additional tiles.
    constexpr Index overheadTileCount = 4;
    return (tileCount + overheadTileCount) * pointsPerTile < positionCount * kernelTapCount &&
           static_cast<double>(positionCount) * static_cast<double>(x.shape()[1] * filterCount * kernelTapCount) >=
               minMultiplyCount;
}

bool convolveWinograd(const Tensor& x, const Window& window, const PackedMatrices& weights, const Tensor& bias,
                      const FusedKernel& fusedKernel, const Tensor& result) {
    return WinogradConvolution(x, window, weights, bias, fusedKernel, result).run();
}

}  // namespace opscope::kernels
