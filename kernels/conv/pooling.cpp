#include "kernels/conv/pooling.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scalar.h"
#include "kernels/conv/depthwise.h"
#include "kernels/elementwise/binary.h"
#include "kernels/movement/pad.h"

namespace opscope::kernels {
namespace {

/// Returns the number of taps along `axis` that count toward each window's average, shaped to broadcast over the
/// result.
Tensor countWindowTaps(const Window& window, Index axis, Index size, bool countsPadding) {
    const Index low = countsPadding ? -window.padsBefore[axis] : 0;
    const Index high = countsPadding ? size + window.padsAfter[axis] : size;
    const Index dilation = window.dilations[axis];
    std::vector<Index> counts(window.outputShape[axis]);
    for (Index position = 0; position < std::ssize(counts); ++position) {
        const Index start = position * window.strides[axis] - window.padsBefore[axis];
        const auto countTapsBelow = [&](Index limit) {
            return std::min(ceilDiv(std::max<Index>(limit - start, 0), dilation), window.kernel[axis]);
        };
        counts[position] = countTapsBelow(high) - countTapsBelow(low);
    }
    return Tensor::of(Shape::makeFilled(window.outputShape.rank(), 1).withValue(axis, window.outputShape[axis]),
                      counts);
}

/// Returns the flat index of each spatial position within its plane, padded with -1.
Tensor makePaddedIndices(const Shape& spatialShape, const Window& window, bool isColumnMajor) {
    Shape order = Shape::makeAxes(spatialShape.rank() + 2);
    if (isColumnMajor) std::reverse(order.begin() + 2, order.end());
    const Tensor positions(ElementType::Int64, Shape{1, 1} + spatialShape, order);
    for (Index index = 0; index < positions.size(); ++index) positions.data<Index>()[index] = index;
    return padInput(positions, window, Tensor::scalar(Index{-1}), Shape::makeAxes(positions.rank()));
}

}  // namespace

Tensor maxPool(const Tensor& x, const WindowOptions& options) {
    return applyDepthwiseWindow(simd::WindowKind::Max, x, resolveWindow(options, x.shape()));
}

Tensor computeMaxPoolIndices(const Tensor& x, const WindowOptions& options, bool isColumnMajor) {
    const Window window = resolveWindow(options, x.shape());
    const Shape spatialShape = x.shape().dropFront(2);
    const Tensor positions = makePaddedIndices(spatialShape, window, isColumnMajor);
    const Tensor values = padInput(x, window, makeZeroScalar(x.type()), Shape::makeAxes(x.rank()));
    const std::vector<Index> origins = computeOffsets(makeOriginGrid(positions, window));
    const std::vector<Index> tapOffsets = computeOffsets(makeTapGrid(positions, window));
    Tensor indices(ElementType::Int64, x.shape().takeFront(2) + window.outputShape);
    visitNumber(x.type(), [&]<typename T>(T) {
        parallelFor(indices.size(), std::ssize(tapOffsets), [&](Index begin, Index end) {
            for (Index index = begin; index < end; ++index) {
                const Index plane = index / std::ssize(origins);
                const T* planeValues = values.data<T>() + plane * positions.size();
                Index maxOffset = -1;
                for (const Index tap : tapOffsets) {
                    const Index offset = origins[index % std::ssize(origins)] + tap;
                    if (positions.data<Index>()[offset] < 0) continue;
                    if (maxOffset < 0 ||
                        (!scalar::isNaN(planeValues[maxOffset]) && !(planeValues[offset] <= planeValues[maxOffset])))
                        maxOffset = offset;
                }
                indices.data<Index>()[index] =
                    maxOffset < 0 ? -1 : plane * spatialShape.getElementCount() + positions.data<Index>()[maxOffset];
            }
        });
    });
    return indices;
}

Tensor sumPool(const Tensor& x, const WindowOptions& options) {
    return applyDepthwiseWindow(simd::WindowKind::Sum, x, resolveWindow(options, x.shape()));
}

Tensor averagePool(const Tensor& x, const WindowOptions& options, bool countsPadding) {
    const Window window = resolveWindow(options, x.shape());
    Tensor counts = Tensor::scalar(Index{1});
    for (Index axis = 0; axis < window.outputShape.rank(); ++axis)
        counts = binary(Binary::Mul, counts, countWindowTaps(window, axis, x.shape()[axis + 2], countsPadding));
    counts = cast(counts, x.type());
    FusedElementwise fusion;
    const FusedElementwise::Slot inputSlot = fusion.addInput(x.type());
    fusion.outputCandidates = {{fusion.binary(Binary::Div, inputSlot, fusion.addOperand(counts))}};
    const Tensor pooled = applyDepthwiseWindow(simd::WindowKind::Sum, x, window, {}, {.epilogue = &fusion});
    return fusion.selectedCandidate ? pooled : pooled / counts;
}

}  // namespace opscope::kernels
