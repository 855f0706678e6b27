#pragma once

#include <initializer_list>
#include <tuple>
#include <utility>

#include "kernels/base/function_ref.h"
#include "kernels/simd/kernel_set.h"
#include "kernels/tensor/tensor.h"

/// Parallel iteration over tensors of any layout, in two-dimensional blocks.
namespace opscope::kernels {

using BlockLoop = FunctionRef<void(const simd::Block&)>;

/// Merges the axes that are adjacent in `order` and evenly strided in all operands, and returns the merged shape, of
/// rank 2 or more. Updates each operand's `strides` to match.
Shape mergeAxes(const Shape& shape, const Shape& order, std::span<Shape> strides, bool keepsInnermost = false);

/// Broadcasts `input` to `shape`, first copying it into `order` if its stride along `innermostAxis` would not be 0 or
/// 1.
Tensor broadcastRowContiguous(const Tensor& input, const Shape& shape, const Shape& order, Index innermostAxis);

/// Calls `loop` on blocks that cover `output` and the `inputs` of the same shape, in the output's memory order.
void forEachBlock(const Tensor& output, std::span<const Tensor> inputs, BlockLoop loop);

/// Broadcasts up to four `inputs` together and returns the result of `loop`, in the inputs' memory order. The blocks
/// meet the stride requirements of the SIMD loops.
Tensor mapBlocks(ElementType resultType, std::initializer_list<const Tensor*> inputs, BlockLoop loop);

template <typename T>
T* getRow(const simd::Operand& operand, Index row) {
    return static_cast<T*>(operand.data) + row * operand.rowStride;
}

/// Like `mapBlocks`, but applies `function` to single elements, whose C++ types are `Inputs`.
template <typename... Inputs, typename Function>
Tensor mapElements(ElementType resultType, std::initializer_list<const Tensor*> inputs, Function function) {
    using Result = std::invoke_result_t<Function, Inputs...>;
    return mapBlocks(resultType, inputs, [&](const simd::Block& sharedBlock) {
        const simd::Block block = sharedBlock;  // a copy, which the stores cannot alias
        [&]<std::size_t... Indices>(std::index_sequence<Indices...>) {
            const auto runLoop = [&](auto getStride) {
                for (Index row = 0; row < block.rowCount; ++row) {
                    auto* __restrict target = getRow<Result>(block.output, row);
                    const std::tuple sources{getRow<const Inputs>(block.inputs[Indices], row)...};
                    for (Index column = 0, columnCount = block.columnCount; column < columnCount; ++column)
                        target[column] = function(std::get<Indices>(sources)[column * getStride(Indices)]...);
                }
            };
            // The common cases get compile-time strides, so that they vectorize.
            const auto getUnitStride = [](std::size_t /*input*/) { return 1; };
            const auto getVectorScalarStride = [](std::size_t input) { return input == 0 ? 1 : 0; };
            if (((block.inputs[Indices].columnStride == getUnitStride(Indices)) && ...))
                runLoop(getUnitStride);
            else if (sizeof...(Indices) == 2 &&
                     ((block.inputs[Indices].columnStride == getVectorScalarStride(Indices)) && ...))
                runLoop(getVectorScalarStride);
            else if (sizeof...(Indices) == 2 &&
                     ((block.inputs[Indices].columnStride == 1 - getVectorScalarStride(Indices)) && ...))
                runLoop([](std::size_t input) { return input == 0 ? 0 : 1; });
            else
                runLoop([&](std::size_t input) { return block.inputs[input].columnStride; });
        }(std::index_sequence_for<Inputs...>{});
    });
}

}  // namespace opscope::kernels
