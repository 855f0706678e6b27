#include "core/ops/pointwise.h"

#include "kernels/elementwise/fused_kernel.h"

namespace opscope::ops {

OpKernel makeFusedKernel(OpKernel unfusedKernel, FusionAppender appender) {
    const auto run = [unfusedKernel = std::move(unfusedKernel), appender](OpContext& context) {
        FusedElementwise fusion;
        InputSlots inputs;
        for (Index index = 0; index < std::ssize(inputs); ++index)
            inputs[index] = context.hasInput(index) ? fusion.addOperand(context.getInputValue(index).tensor())
                                                    : FusedElementwise::noSlot;
        bool hasExtraOutputs = false;
        for (Index index = 1; index < context.getOutputCount(); ++index)
            hasExtraOutputs = hasExtraOutputs || context.hasOutput(index);
        if (Tensor result = hasExtraOutputs ? Tensor() : kernels::FusedKernel::run(fusion, appender(fusion, inputs)))
            context.setExactOutput(0, std::move(result));
        else
            unfusedKernel(context);
    };
    return {run, std::move(appender)};
}

}  // namespace opscope::ops
