#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/movement/gather.h"
#include "kernels/reduce/sorting.h"

namespace opscope::ops {
namespace {

OpKernel prepareTopK(Attributes& attributes) {
    const Index axisAttribute = attributes.getInt("axis", -1);
    const bool isLargest = attributes.getBool("largest", true);
    // With sorted = 0 the order is unspecified, so sorted output is valid too.
    attributes.ignore("sorted");
    const Index kAttribute = attributes.getOpset() < 10 ? attributes.require<Index>("k") : 0;
    const bool hasKInput = attributes.getOpset() >= 10;
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Index axis = resolveAxis(axisAttribute, x.rank());
        const Tensor indices =
            kernels::computeTopKIndices(x, axis, hasKInput ? context.getInt(1) : kAttribute, isLargest);
        context.setOutput(0, kernels::gatherElements(x, indices, axis));
        context.setOutput(1, indices);
    };
}

/// Returns `x` and the resolved `axis`, or the flattened `x` and axis 0 if `axis` is absent.
std::pair<Tensor, Index> resolveAxisOrFlatten(const Tensor& x, std::optional<Index> axis) {
    if (axis) return {x, resolveAxis(*axis, x.rank())};
    return {kernels::reshape(x, {x.size()}), 0};
}

OpKernel prepareUnique(Attributes& attributes) {
    const std::optional<Index> axisAttribute = attributes.find<Index>("axis");
    const bool isSorted = attributes.getBool("sorted", true);
    return [=](OpContext& context) {
        const auto [x, axis] = resolveAxisOrFlatten(context.getInput(0), axisAttribute);
        const kernels::UniqueSlices uniqueSlices =
            kernels::findUniqueSlices(x.permute(Shape{axis} + getComplementAxes({axis}, x.rank())), isSorted);
        const Tensor indices = Tensor::vector(uniqueSlices.firstIndices);
        context.setOutput(0, kernels::gather(x, indices, axis));
        context.setOutput(1, indices);
        context.setOutput(2, Tensor::vector(uniqueSlices.inverseIndices));
        context.setOutput(3, Tensor::vector(uniqueSlices.counts));
    };
}

OpKernel prepareCompress(Attributes& attributes) {
    return [axisAttribute = attributes.find<Index>("axis")](OpContext& context) {
        const auto [x, axis] = resolveAxisOrFlatten(context.getInput(0), axisAttribute);
        return kernels::gather(
            x, Tensor::vector(kernels::findNonZeroIndices(requireRank(context.getInput(1), 1, "the condition"))), axis);
    };
}

Tensor computeNonZero(OpContext& context) {
    const Tensor x = context.getInput(0);
    const std::vector<Index> indices = kernels::findNonZeroIndices(x);
    Tensor result(ElementType::Int64, {x.rank(), std::ssize(indices)}, {1, 0});
    auto* destination = result.data<Index>();
    for (const Index flatIndex : indices)
        destination = std::ranges::copy(unravelIndex(x.shape(), flatIndex), destination).out;
    return result;
}

}  // namespace

OperatorDefs getSelectionOperators() {
    return {
        {"Compress", 9, 2, Category::Gather, AcceptsStrides, prepareCompress},
        {"NonZero", 9, 1, Category::Other, AcceptsStrides, prepareFunction<computeNonZero>},
        {"TopK", 1, 2, Category::Reduction, AcceptsStrides | IsSaturating, prepareTopK},
        {"Unique", 11, 1, Category::Other, AcceptsStrides, prepareUnique},
    };
}

}  // namespace opscope::ops
