#include "kernels/conv/window.h"

#include "kernels/movement/pad.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

// Keeps products of attribute values far from overflow.
constexpr Index maxAttributeValue = Index{1} << 30;

void requireInRange(std::string_view name, std::span<const Index> values, Index minValue) {
    for (const Index value : values)
        if (value < minValue || value > maxAttributeValue)
            fail("{} {} must lie between {} and {}", name, toString(values), minValue, maxAttributeValue);
}

Shape resolveAttribute(std::string_view name, std::span<const Index> values, Index count, Index defaultValue) {
    if (values.empty()) return Shape::makeFilled(count, defaultValue);
    if (std::ssize(values) != count)
        fail("{} {} has {} entries, but the input's rank requires {}", name, toString(values), values.size(), count);
    return Shape(values);
}

}  // namespace

void validateWindowOptions(const WindowOptions& options) {
    requireInRange("pads", options.pads, 0);
    requireInRange("kernel_shape", options.kernel, 1);
    requireInRange("strides", options.strides, 1);
    requireInRange("dilations", options.dilations, 1);
}

Window makeWindow(const WindowOptions& options, const Shape& inputShape) {
    const Index rank = inputShape.rank() - 2;
    if (rank < 1)
        fail("the input {} must have a batch axis, a channel axis and at least one spatial axis", toString(inputShape));
    if (options.kernel.empty()) fail("kernel_shape is empty");
    validateWindowOptions(options);
    const Shape pads = resolveAttribute("pads", options.pads, 2 * rank, 0);
    return {.kernel = resolveAttribute("kernel_shape", options.kernel, rank, 1),
            .strides = resolveAttribute("strides", options.strides, rank, 1),
            .dilations = resolveAttribute("dilations", options.dilations, rank, 1),
            .padsBefore = pads.takeFront(rank),
            .padsAfter = pads.dropFront(rank)};
}

Window resolveWindow(const WindowOptions& options, const Shape& inputShape) {
    Window window = makeWindow(options, inputShape);
    for (Index axis = 0; axis < window.kernel.rank(); ++axis) {
        const Index size = inputShape[axis + 2];
        const Index stride = window.strides[axis];
        Index& padBefore = window.padsBefore[axis];
        Index& padAfter = window.padsAfter[axis];
        if (options.autoPad == AutoPad::Valid) {
            padBefore = padAfter = 0;
        } else if (options.autoPad != AutoPad::Explicit) {
            const Index totalPadding =
                std::max<Index>((ceilDiv(size, stride) - 1) * stride + window.getEffectiveKernelSize(axis) - size, 0);
            padBefore = options.autoPad == AutoPad::SameUpper ? totalPadding / 2 : totalPadding - totalPadding / 2;
            padAfter = totalPadding - padBefore;
        }
        const bool isCeilMode = options.isCeilMode && options.autoPad == AutoPad::Explicit;
        const Index maxStart =
            padBefore + size + padAfter - window.getEffectiveKernelSize(axis) + (isCeilMode ? stride - 1 : 0);
        // A window that exceeds the padded input by less than one stride still gives an output, as in ONNX's shape
        // inference and in Paddle.
        if (maxStart <= (isCeilMode ? -1 : -stride) || (size == 0 && maxStart < 0))
            fail("the effective kernel size is {} along axis {}, but the input {} has a padded size of only {}",
                 window.getEffectiveKernelSize(axis), axis + 2, toString(inputShape), padBefore + size + padAfter);
        Index count = maxStart / stride + 1;
        // Ceil mode never adds a window that starts past the input.
        if (isCeilMode && (count - 1) * stride >= padBefore + size) --count;
        window.outputShape.append(count);
    }
    return window;
}

Tensor padInput(const Tensor& x, const Window& window, const Tensor& fill, const Shape& memoryOrder) {
    Shape padsAfter{0, 0};
    for (Index axis = 0; axis < window.kernel.rank(); ++axis) {
        const Index requiredSize =
            (window.outputShape[axis] - 1) * window.strides[axis] + window.getEffectiveKernelSize(axis);
        padsAfter.append(std::max<Index>(requiredSize - window.padsBefore[axis] - x.shape()[axis + 2], 0));
    }
    return padWithValue(x, Shape{0, 0} + window.padsBefore, padsAfter, fill, memoryOrder);
}

OffsetGrid makeOriginGrid(const Tensor& paddedInput, const Window& window) {
    OffsetGrid origins{Shape{paddedInput.shape()[0]} + window.outputShape, paddedInput.strides().withoutAxis(1)};
    for (Index axis = 0; axis < window.kernel.rank(); ++axis) origins.strides[axis + 1] *= window.strides[axis];
    return origins;
}

OffsetGrid makeTapGrid(const Tensor& paddedInput, const Window& window) {
    OffsetGrid taps{window.kernel, paddedInput.strides().dropFront(2)};
    for (Index axis = 0; axis < window.kernel.rank(); ++axis) taps.strides[axis] *= window.dilations[axis];
    return taps;
}

}  // namespace opscope::kernels
