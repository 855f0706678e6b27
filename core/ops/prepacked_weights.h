#pragma once

#include "core/ops/op_context.h"
#include "kernels/conv/convolution.h"

namespace opscope::ops {

/// Returns `pack(const Weight&)` of an input. If that input and `dependentInputs` are constant, the result is packed
/// straight from the file and cached; else it is packed on each call. `cacheKey` lists anything else that it depends
/// on.
template <typename PackFunction>
auto getPrepackedInput(const OpContext& context, Index input, Shape cacheKey,
                       std::initializer_list<Index> dependentInputs, PackFunction pack) {
    using Packed = std::invoke_result_t<PackFunction, const Weight&>;
    const Weight* weight = context.getWeight(input);
    bool isConstant = weight != nullptr;
    for (const Index dependentInput : dependentInputs) {
        isConstant = isConstant && (!context.hasInput(dependentInput) || context.getWeight(dependentInput));
        cacheKey.append(context.getWeightId(dependentInput));
    }
    if (isConstant)
        return weight->getPrepacked<Packed>(cacheKey, [&] { return pack(*weight); }, context.getLoadTimer());
    return weight ? std::make_shared<const Packed>(pack(*weight))
                  : std::make_shared<const Packed>(pack(Weight(context.getInputValue(input).tensor())));
}

/// Converts a range of a weight's first axis, starting at `first`, to the compute type.
using RowConverter = FunctionRef<Tensor(const Tensor& rows, Index first)>;

/// Packs a rank-2 weight as the B operand of a GEMM.
kernels::PackedMatrices packWeight(const Weight& weight, bool isTransposed, ElementType type, RowConverter convert);
kernels::PackedConvWeights packConvWeights(const Weight& weight, Index groupCount, ElementType type,
                                           RowConverter convert);

/// Packs a matrix input as the B operand of a GEMM, widening narrow floats.
kernels::PackedMatrices getPackedMatrixInput(const OpContext& context, Index input, bool isTransposed = false);

/// Gathers along an input's first axis. Reads only the required rows of a large weight that is not loaded.
Tensor gatherFromInput(const OpContext& context, Index input, const Tensor& indices);

}  // namespace opscope::ops
