#pragma once

#include "core/ops/operator_def.h"
#include "kernels/elementwise/unary.h"

namespace opscope::ops {

inline OpKernel makeUnaryKernel(kernels::Unary function, simd::UnaryParameters parameters = {}) {
    return {[=](OpContext& context) { return kernels::unary(function, context.getInput(0), parameters); },
            [=](FusedElementwise& fusion, const InputSlots& inputs) {
                return fusion.unary(function, inputs[0], parameters);
            }};
}

template <kernels::Unary Function>
OpKernel prepareUnary(Attributes& /*attributes*/) {
    return makeUnaryKernel(Function);
}

template <simd::Binary Function>
FusedElementwise::Slot appendBinary(FusedElementwise& fusion, const InputSlots& inputs) {
    return inputs[2] == FusedElementwise::noSlot ? fusion.binary(Function, inputs[0], inputs[1])
                                                 : FusedElementwise::noSlot;
}

/// Returns a kernel that runs a multi-step operator as one FusedKernel, even without adjacent nodes to fuse. Falls back
/// to `unfusedKernel` for cases that fusion does not support.
OpKernel makeFusedKernel(OpKernel unfusedKernel, FusionAppender appender);

template <double (*Function)(double)>
Tensor computeInDouble(OpContext& context) {
    return kernels::mapAsDouble(context.getInput(0), Function);
}

}  // namespace opscope::ops
