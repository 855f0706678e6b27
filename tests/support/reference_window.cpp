#include "tests/support/reference_window.h"

#include <cmath>

#include "tests/support/checks.h"

namespace opscope::test {
namespace {

Shape computeOutputSizes(const Tensor& x, const kernels::WindowOptions& window) {
    const Index rank = window.kernel.rank();
    Shape sizes;
    for (Index axis = 0; axis < rank; ++axis) {
        const Index paddedSize = x.shape()[axis + 2] + window.pads[axis] + window.pads[rank + axis];
        sizes.append((paddedSize - (window.kernel[axis] - 1) * window.dilations[axis] - 1) / window.strides[axis] + 1);
    }
    return sizes;
}

/// Calls `visit` with the kernel index and the spatial input index of each tap of `outputIndex` that is not padding.
void forEachTap(const Tensor& x, const kernels::WindowOptions& window, const Shape& outputIndex,
                const std::function<void(const Shape&, const Shape&)>& visit) {
    forEachIndex(window.kernel, [&](const Shape& tap) {
        Shape position = tap;
        for (Index axis = 0; axis < tap.rank(); ++axis) {
            position[axis] =
                outputIndex[axis + 2] * window.strides[axis] + tap[axis] * window.dilations[axis] - window.pads[axis];
            if (position[axis] < 0 || position[axis] >= x.shape()[axis + 2]) return;
        }
        visit(tap, position);
    });
}

}  // namespace

Tensor computeReferenceConv(const Tensor& x, const Tensor& weight, const Tensor& bias, Index groupCount,
                            const kernels::WindowOptions& window) {
    const Index filterCount = weight.shape()[0];
    const Index channelsPerGroup = weight.shape()[1];
    return generateTensor(x.type(), Shape{x.shape()[0], filterCount} + computeOutputSizes(x, window),
                          [&](const Shape& outputIndex) {
                              const Index firstChannel = outputIndex[1] / (filterCount / groupCount) * channelsPerGroup;
                              double sum = bias ? getElement(bias, {outputIndex[1]}) : 0;
                              forEachTap(x, window, outputIndex, [&](const Shape& tap, const Shape& position) {
                                  Shape inputIndex = Shape{outputIndex[0], firstChannel} + position;
                                  for (Shape weightIndex = Shape{outputIndex[1], 0} + tap;
                                       weightIndex[1] < channelsPerGroup; ++weightIndex[1], ++inputIndex[1])
                                      sum += getElement(x, inputIndex) * getElement(weight, weightIndex);
                              });
                              return sum;
                          });
}

Tensor computeReferencePool(ReferencePoolKind kind, const Tensor& x, const kernels::WindowOptions& window) {
    return generateTensor(
        x.type(), x.shape().takeFront(2) + computeOutputSizes(x, window), [&](const Shape& outputIndex) {
            double maximum = -std::numeric_limits<double>::infinity();
            double sum = 0;
            double count = 0;
            forEachTap(x, window, outputIndex, [&](const Shape& /*tap*/, const Shape& position) {
                const double value = getElement(x, outputIndex.takeFront(2) + position);
                if (std::isnan(value) || value > maximum) maximum = value;
                sum += value;
                ++count;
            });
            if (kind == ReferencePoolKind::Max) return maximum;
            return sum /
                   (kind == ReferencePoolKind::Average ? count : static_cast<double>(window.kernel.getElementCount()));
        });
}

}  // namespace opscope::test
