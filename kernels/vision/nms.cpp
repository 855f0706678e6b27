#include "kernels/vision/nms.h"

#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"

namespace opscope::kernels {
namespace {

struct Box {
    std::array<float, 2> low;
    std::array<float, 2> high;

    Box(const float* coordinates, bool isCenterFormat) {
        for (const int axis : {0, 1}) {
            const float first = isCenterFormat ? coordinates[axis] - coordinates[axis + 2] / 2 : coordinates[axis];
            const float second = isCenterFormat ? coordinates[axis] + coordinates[axis + 2] / 2 : coordinates[axis + 2];
            low[axis] = std::min(first, second);
            high[axis] = std::max(first, second);
        }
    }

    float getArea() const { return (high[0] - low[0]) * (high[1] - low[1]); }

    float computeIou(const Box& other) const {
        float intersection = 1;
        for (const int axis : {0, 1})
            intersection *=
                std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.F);
        return intersection > 0 ? intersection / (getArea() + other.getArea() - intersection) : 0;
    }
};

std::vector<Index> selectBoxes(const float* boxes, std::span<const float> scores, const NmsOptions& options) {
    std::vector<Index> candidates;
    for (Index index = 0; index < std::ssize(scores); ++index)
        if (options.scoreThreshold ? scores[index] > *options.scoreThreshold : !std::isnan(scores[index]))
            candidates.push_back(index);
    std::ranges::stable_sort(candidates, std::greater{}, [&](Index index) { return scores[index]; });
    std::vector<Index> selectedIndices;
    std::vector<Box> selectedBoxes;
    for (const Index index : candidates) {
        if (std::ssize(selectedIndices) >= options.maxBoxesPerClass) break;
        const Box box(boxes + 4 * index, options.isCenterFormat);
        if (std::ranges::any_of(selectedBoxes, [&](const Box& selectedBox) {
                return box.computeIou(selectedBox) > options.iouThreshold;
            }))
            continue;
        selectedIndices.push_back(index);
        selectedBoxes.push_back(box);
    }
    return selectedIndices;
}

}  // namespace

Tensor nonMaxSuppression(const Tensor& boxes, const Tensor& scores, const NmsOptions& options) {
    const Tensor floatBoxes = toContiguous(cast(requireShape(boxes, {-1, -1, 4}, "boxes"), ElementType::Float32));
    const Index boxCount = boxes.shape()[1];
    const Tensor floatScores =
        toContiguous(cast(requireShape(scores, {boxes.shape()[0], -1, boxCount}, "scores"), ElementType::Float32));
    const Index classCount = scores.shape()[1];
    std::vector<std::vector<Index>> selectedIndices(boxCount == 0 ? 0 : boxes.shape()[0] * classCount);
    parallelFor(std::ssize(selectedIndices), boxCount, [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index)
            selectedIndices[index] =
                selectBoxes(floatBoxes.data<float>() + index / classCount * boxCount * 4,
                            std::span(floatScores.data<float>() + index * boxCount, boxCount), options);
    });
    std::vector<Index> resultValues;
    for (Index index = 0; index < std::ssize(selectedIndices); ++index)
        for (const Index box : selectedIndices[index])
            resultValues.insert(resultValues.end(), {index / classCount, index % classCount, box});
    return Tensor::of({std::ssize(resultValues) / 3, 3}, resultValues);
}

}  // namespace opscope::kernels
