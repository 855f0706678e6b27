#include "kernels/base/blocks.h"

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"

namespace opscope::kernels {
namespace {

constexpr std::size_t maxInputs = std::tuple_size_v<decltype(simd::Block::inputs)>;
// Width of a transposing block, chosen so that the cache lines that it reads and writes stay in L1.
constexpr Index transposeBlockColumns = 64;
constexpr Index transposeRowMultiple = 16;

/// Operand 0 is the output.
struct IterationSpace {
    Shape sizes;
    std::array<Shape, maxInputs + 1> strides;
};

/// If the first input has unit stride along a different axis than the output, makes that axis the row axis and returns
/// true.
bool reorderAxesForTranspose(IterationSpace& space) {
    const Index rowAxis = space.sizes.rank() - 2;
    const Shape& sourceStrides = space.strides[1];
    if (sourceStrides.back() == 0 || sourceStrides.back() == 1) return false;
    const Index unitAxis = std::ranges::find(sourceStrides, 1) - sourceStrides.begin();
    if (unitAxis == sourceStrides.rank() || space.sizes[unitAxis] == 1) return false;
    std::swap(space.sizes[unitAxis], space.sizes[rowAxis]);
    for (Shape& strides : space.strides) std::swap(strides[unitAxis], strides[rowAxis]);
    return true;
}

Shape chooseMemoryOrder(const Shape& shape, std::initializer_list<const Tensor*> inputs) {
    for (const Tensor* input : inputs)
        if (input->shape() == shape && !input->strides().contains(0)) return input->getMemoryOrder();
    return Shape::makeAxes(shape.rank());
}

}  // namespace

Shape mergeAxes(const Shape& shape, const Shape& order, std::span<Shape> strides, bool keepsInnermost) {
    Shape sizes;
    // The innermost source axis of each merged axis.
    Shape axes;
    for (const Index axis : order) {
        const bool isPreserved = keepsInnermost && axis == order.back();
        if (shape[axis] == 1 && !isPreserved) continue;
        const auto canMergeWithPrevious = [&](const Shape& operandStrides) {
            return operandStrides[axes.back()] == operandStrides[axis] * shape[axis];
        };
        if (!isPreserved && !axes.empty() && std::ranges::all_of(strides, canMergeWithPrevious)) {
            sizes[sizes.rank() - 1] *= shape[axis];
            axes[axes.rank() - 1] = axis;
        } else {
            sizes.append(shape[axis]);
            axes.append(axis);
        }
    }
    const Shape ones = Shape::makeFilled(std::max<Index>(2 - sizes.rank(), 0), 1);
    for (Shape& operandStrides : strides) operandStrides = ones + operandStrides.gather(axes);
    return ones + sizes;
}

Tensor broadcastRowContiguous(const Tensor& input, const Shape& shape, const Shape& order, Index innermostAxis) {
    Tensor broadcast = input.broadcastTo(shape);
    const Index innerStride = innermostAxis < 0 || shape[innermostAxis] == 1 ? 1 : broadcast.strides()[innermostAxis];
    if (innerStride == 0 || innerStride == 1) return broadcast;
    const Shape alignedShape = Shape::makeFilled(shape.rank() - input.rank(), 1) + input.shape();
    return toMemoryOrder(input.broadcastTo(alignedShape), order).broadcastTo(shape);
}

void forEachBlock(const Tensor& output, std::span<const Tensor> inputs, BlockLoop loop) {
    if (output.size() == 0) return;
    std::array<const Tensor*, maxInputs + 1> tensors{&output};
    for (std::size_t index = 0; index < inputs.size(); ++index) tensors[index + 1] = &inputs[index];
    const std::span operands(tensors.data(), inputs.size() + 1);

    IterationSpace space;
    for (std::size_t index = 0; index < operands.size(); ++index) space.strides[index] = operands[index]->strides();
    space.sizes = mergeAxes(output.shape(), output.getMemoryOrder(), std::span(space.strides).first(operands.size()));
    const bool isTransposing = reorderAxesForTranspose(space);
    const Index rowAxis = space.sizes.rank() - 2;
    const Index rowCount = space.sizes[rowAxis];
    const Index columnCount = space.sizes.back();
    const Index blockColumns = std::min(columnCount, isTransposing ? transposeBlockColumns : elementsPerTask);
    const Index blockRows =
        std::min(rowCount, roundUp(elementsPerTask / blockColumns, isTransposing ? transposeRowMultiple : 1));
    const Index columnBlockCount = ceilDiv(columnCount, blockColumns);
    const Index rowBlockCount = ceilDiv(rowCount, blockRows);
    const Shape outerShape = space.sizes.takeFront(rowAxis);

    parallelFor(outerShape.getElementCount() * rowBlockCount * columnBlockCount, blockRows * blockColumns,
                [&](Index begin, Index end) {
                    for (Index blockIndex = begin; blockIndex < end; ++blockIndex) {
                        const Index column = blockIndex % columnBlockCount * blockColumns;
                        const Index row = blockIndex / columnBlockCount % rowBlockCount * blockRows;
                        const Index outerIndex = blockIndex / columnBlockCount / rowBlockCount;
                        simd::Block block{.rowCount = std::min(blockRows, rowCount - row),
                                          .columnCount = std::min(blockColumns, columnCount - column)};
                        for (std::size_t index = 0; index < operands.size(); ++index) {
                            const Shape& strides = space.strides[index];
                            const Index offset = computeOffset(outerShape, strides, outerIndex) +
                                                 row * strides[rowAxis] + column * strides.back();
                            (index == 0 ? block.output : block.inputs[index - 1]) =
                                simd::Operand{operands[index]->data() + offset * getByteWidth(operands[index]->type()),
                                              strides[rowAxis], strides.back()};
                        }
                        loop(block);
                    }
                });
}

Tensor mapBlocks(ElementType resultType, std::initializer_list<const Tensor*> inputs, BlockLoop loop) {
    Shape shape;
    for (const Tensor* input : inputs) shape = broadcastShapes(shape, input->shape());
    const Shape order = chooseMemoryOrder(shape, inputs);
    Tensor result(resultType, shape, order);

    Index innermostAxis = -1;
    for (const Index axis : order)
        if (shape[axis] > 1) innermostAxis = axis;

    std::array<Tensor, maxInputs> broadcastInputs;
    std::size_t count = 0;
    for (const Tensor* input : inputs)
        broadcastInputs[count++] = broadcastRowContiguous(*input, shape, order, innermostAxis);
    forEachBlock(result, std::span(broadcastInputs.data(), count), loop);
    return result;
}

}  // namespace opscope::kernels
