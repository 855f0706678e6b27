#include "core/runtime/constant_folding_cache.h"

namespace opscope {

bool ConstantFoldingCache::hasOnlyConstantInputs(const ops::OpContext& context) {
    for (Index input = 0; input < context.getInputCount(); ++input)
        if (context.hasInput(input) && !context.getWeight(input)) return false;
    return context.getInputCount() > 0;
}

std::vector<Index> ConstantFoldingCache::getInputWeightIds(const ops::OpContext& context) {
    std::vector<Index> inputs(context.getInputCount());
    for (Index input = 0; input < context.getInputCount(); ++input) inputs[input] = context.getWeightId(input);
    return inputs;
}

bool ConstantFoldingCache::lookup(ops::OpContext& context) const {
    const std::scoped_lock lock(mutex_);
    if (inputWeightIds_ != getInputWeightIds(context)) return false;
    for (Index output = 0; output < context.getOutputCount(); ++output)
        context.setExactOutput(output, outputs_[output]);
    return true;
}

void ConstantFoldingCache::store(ops::OpContext& context) {
    std::vector<RuntimeValue> outputs(context.getOutputCount());
    for (Index output = 0; output < context.getOutputCount(); ++output) {
        if (!context.hasOutput(output)) continue;
        if (!context.getOutput(output).isTensor()) return;
        const Tensor& tensor = context.getOutput(output).tensor();
        outputs[output] = RuntimeValue(tensor, Weight::fromFoldedTensor(tensor));
    }
    {
        const std::scoped_lock lock(mutex_);
        if (!inputWeightIds_.empty()) return;
        inputWeightIds_ = getInputWeightIds(context);
        outputs_ = std::move(outputs);
    }
    lookup(context);
}

}  // namespace opscope
