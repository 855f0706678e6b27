#include "core/ops/registry.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"

namespace opscope::ops {
namespace {

using Sequence = RuntimeValue::Sequence;

OpKernel prepareSequenceEmpty(Attributes& attributes) {
    attributes.ignore("dtype");
    return [](OpContext& /*context*/) { return RuntimeValue(Sequence{}); };
}

RuntimeValue computeSequenceConstruct(OpContext& context) {
    return context.getInputValues();
}

Tensor computeSequenceLength(OpContext& context) {
    return Tensor::scalar<Index>(std::ssize(context.getInputValue(0).sequence()));
}

RuntimeValue computeSequenceAt(OpContext& context) {
    const RuntimeValue items = context.getInputValue(0);
    return items.sequence()[kernels::resolveIndex(context.getInt(1), std::ssize(items.sequence()))];
}

RuntimeValue computeSequenceInsert(OpContext& context) {
    Sequence items = context.getInputValue(0).sequence();
    const Index count = std::ssize(items);
    const Index position = context.hasInput(2) ? context.getInt(2) : count;
    items.insert(items.begin() + (position == count ? count : kernels::resolveIndex(position, count)),
                 context.getInputValue(1));
    return items;
}

RuntimeValue computeSequenceErase(OpContext& context) {
    Sequence items = context.getInputValue(0).sequence();
    items.erase(items.begin() + kernels::resolveIndex(context.hasInput(1) ? context.getInt(1) : -1, std::ssize(items)));
    return items;
}

OpKernel prepareSplitToSequence(Attributes& attributes) {
    const Index axisAttribute = attributes.getInt("axis", 0);
    const bool keepsDims = attributes.getBool("keepdims", true);
    return [=](OpContext& context) -> RuntimeValue {
        const Tensor x = context.getInput(0);
        const Index axis = resolveAxis(axisAttribute, x.rank());
        std::vector<Index> sizes = context.getInts(1);
        if (context.getOptionalInput(1).rank() == 0) {
            const Index chunkSize = sizes.empty() ? 1 : sizes.front();
            if (chunkSize < 1) fail("split is {}, but must be at least 1", chunkSize);
            sizes.assign(x.shape()[axis] / chunkSize, chunkSize);
            if (x.shape()[axis] % chunkSize != 0) sizes.push_back(x.shape()[axis] % chunkSize);
        }
        Sequence chunks;
        for (const Tensor& chunk : kernels::split(x, axis, sizes))
            chunks.emplace_back(keepsDims || context.hasInput(1) ? chunk : kernels::selectIndex(chunk, axis, 0));
        return chunks;
    };
}

OpKernel prepareConcatFromSequence(Attributes& attributes) {
    const auto axis = attributes.require<Index>("axis");
    const bool addsAxis = attributes.getBool("new_axis");
    return [=](OpContext& context) {
        const RuntimeValue items = context.getInputValue(0);
        std::vector<Tensor> tensors;
        for (const RuntimeValue& item : items.sequence()) tensors.push_back(item.tensor());
        return addsAxis ? kernels::stack(tensors, axis) : kernels::concatenate(tensors, axis);
    };
}

OpKernel prepareOptional(Attributes& attributes) {
    attributes.ignore("type");
    return [](OpContext& context) {
        return context.hasInput(0) ? context.getInputValue(0) : RuntimeValue::EmptyOptional{};
    };
}

Tensor computeOptionalHasElement(OpContext& context) {
    return Tensor::scalar(context.hasInput(0) && !context.getInputValue(0).isEmptyOptional());
}

RuntimeValue computeOptionalGetElement(OpContext& context) {
    if (context.getInputValue(0).isEmptyOptional()) fail("the optional is empty");
    return context.getInputValue(0);
}

}  // namespace

OperatorDefs getSequenceOperators() {
    return {
        {"ConcatFromSequence", 11, 1, Category::Sequence, AcceptsStrides, prepareConcatFromSequence},
        {"Optional", 15, 1, Category::Sequence, AcceptsStrides, prepareOptional},
        {"OptionalGetElement", 15, 1, Category::Sequence, AcceptsStrides, prepareFunction<computeOptionalGetElement>},
        {"OptionalHasElement", 15, 1, Category::Sequence, AcceptsStrides, prepareFunction<computeOptionalHasElement>},
        {"SequenceAt", 11, 2, Category::Sequence, AcceptsStrides, prepareFunction<computeSequenceAt>},
        {"SequenceConstruct", 11, unlimitedCount, Category::Sequence, AcceptsStrides,
         prepareFunction<computeSequenceConstruct>},
        {"SequenceEmpty", 11, 0, Category::Sequence, AcceptsStrides, prepareSequenceEmpty},
        {"SequenceErase", 11, 2, Category::Sequence, AcceptsStrides, prepareFunction<computeSequenceErase>},
        {"SequenceInsert", 11, 3, Category::Sequence, AcceptsStrides, prepareFunction<computeSequenceInsert>},
        {"SequenceLength", 11, 1, Category::Sequence, AcceptsStrides, prepareFunction<computeSequenceLength>},
        {"SplitToSequence", 11, 2, Category::Sequence, AcceptsStrides, prepareSplitToSequence},
    };
}

}  // namespace opscope::ops
