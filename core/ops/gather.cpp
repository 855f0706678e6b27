#include "kernels/movement/gather.h"

#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"

namespace opscope::ops {
namespace {

OpKernel prepareGather(Attributes& attributes) {
    const Index axis = attributes.getInt("axis", 0);
    return [=](OpContext& context) {
        return axis == 0 ? gatherFromInput(context, 0, context.getInput(1))
                         : kernels::gather(context.getInput(0), context.getInput(1), axis);
    };
}

OpKernel prepareGatherElements(Attributes& attributes) {
    return [axis = attributes.getInt("axis", 0)](OpContext& context) {
        return kernels::gatherElements(context.getInput(0), context.getInput(1), axis);
    };
}

OpKernel prepareGatherNd(Attributes& attributes) {
    return [batchRank = attributes.getInt("batch_dims", 0)](OpContext& context) {
        return kernels::gatherNd(context.getInput(0), context.getInput(1), batchRank);
    };
}

OpKernel prepareReverseSequence(Attributes& attributes) {
    const Shape axes = resolveAxes(Shape{attributes.getInt("batch_axis", 1), attributes.getInt("time_axis", 0)}, 2);
    return [batchAxis = axes[0], timeAxis = axes[1]](OpContext& context) {
        const Tensor x = context.getInput(0);
        if (x.rank() < 2) fail("the input is {}, but must have a batch axis and a time axis", describe(x));
        const std::vector<Index> lengths =
            kernels::toIntegers(requireShape(context.getInput(1), {x.shape()[batchAxis]}, "sequence_lens"));
        Tensor result = kernels::makeCopy(x, x.shape());
        for (Index batchIndex = 0; batchIndex < std::ssize(lengths); ++batchIndex) {
            if (lengths[batchIndex] < 0 || lengths[batchIndex] > x.shape()[timeAxis])
                fail("sequence_lens[{}] is {}, but must be from 0 to {}", batchIndex, lengths[batchIndex],
                     x.shape()[timeAxis]);
            const auto sliceSequence = [&](const Tensor& tensor) {
                return tensor.slice(batchAxis, batchIndex, 1).slice(timeAxis, 0, lengths[batchIndex]);
            };
            kernels::copyInto(sliceSequence(result), kernels::flip(sliceSequence(x), timeAxis));
        }
        return result;
    };
}

}  // namespace

OperatorDefs getGatherOperators() {
    return {
        {"Gather", 1, 2, Category::Gather, AcceptsStrides | SelectsElements, prepareGather},
        {"GatherElements", 11, 2, Category::Gather, AcceptsStrides, prepareGatherElements},
        {"GatherND", 11, 2, Category::Gather, AcceptsStrides, prepareGatherNd},
        {"ReverseSequence", 10, 2, Category::DataMovement, AcceptsStrides, prepareReverseSequence},
    };
}

}  // namespace opscope::ops
