#include "kernels/elementwise/fused_elementwise.h"

#include "kernels/base/blocks.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/activation_patterns.h"
#include "kernels/simd/dispatch.h"

namespace opscope::kernels {
namespace {

using Slot = FusedElementwise::Slot;
using simd::Block;

/// Returns a loop that calls `function(source, target, length)` on each row.
template <typename Function>
auto makeRowLoop(Function function) {
    return [function](const Block& block) {
        for (Index row = 0; row < block.rowCount; ++row)
            function(getRow<float>(block.inputs[0], row), getRow<float>(block.output, row), block.columnCount);
    };
}

}  // namespace

std::optional<simd::PipelineType> FusedElementwise::toPipelineType(ElementType type) {
    if (type == ElementType::UInt8 || type == ElementType::Bool) return simd::PipelineType::UInt8;
    if (type == ElementType::Int8) return simd::PipelineType::Int8;
    if (type == ElementType::Int32) return simd::PipelineType::Int32;
    return type == ElementType::Float32 ? std::optional(simd::PipelineType::Float) : std::nullopt;
}

Slot FusedElementwise::addNode(Node node) {
    nodes_.push_back(std::move(node));
    return static_cast<Slot>(nodes_.size() - 1);
}

Slot FusedElementwise::addOp(std::initializer_list<Slot> inputs, std::function<void(const Block&)> loop,
                             std::optional<simd::Stage> stage) {
    if (!std::ranges::all_of(inputs, [&](Slot input) { return hasType(input, ElementType::Float32); })) return noSlot;
    const Slot slot = addNode({.stage = stage, .loop = std::move(loop)});
    std::ranges::copy(inputs, nodes_.back().inputs.begin());
    return slot;
}

Slot FusedElementwise::setRowAxis(Slot slot, Index axis, bool needsLastAxis) {
    if (slot == noSlot) return noSlot;
    nodes_[slot].axis = axis;
    nodes_[slot].needsLastAxis = needsLastAxis;
    return slot;
}

Slot FusedElementwise::addPerAxisOperand(const Tensor& values, Slot referenceSlot, Index axis) {
    if (values.size() == 1) return addOperand(reshape(values, {}));
    if (referenceSlot == noSlot || values.rank() != 1) return noSlot;
    return addNode({.type = values.type(), .tensor = values, .axis = axis, .referenceSlot = referenceSlot});
}

std::optional<float> FusedElementwise::findScalar(Slot slot) const {
    if (!hasType(slot, ElementType::Float32) || nodes_[slot].tensor.size() != 1) return std::nullopt;
    return *nodes_[slot].tensor.data<float>();
}

Slot FusedElementwise::unary(simd::Unary function, Slot x, simd::UnaryParameters parameters) {
    const simd::Stage stage{.unary = function, .parameters = parameters};
    if (simd::isPipelineStage(function)) return addOp({x}, {}, stage);
    return addOp({x}, [=](const Block& block) { simd::getActiveKernels().unary(function, parameters, block); }, stage);
}

Slot FusedElementwise::binary(simd::Binary function, Slot left, Slot right) {
    const Slot slot = addOp({left, right}, {}, simd::Stage{.isBinary = true, .binary = function});
    const bool mayEndPattern = slot != noSlot && (function == simd::Binary::Mul || function == simd::Binary::Div);
    const std::optional<Activation> activation = mayEndPattern ? matchActivation(*this, slot) : std::nullopt;
    return activation ? unary(activation->function, activation->input, activation->parameters) : slot;
}

Slot FusedElementwise::isNaN(Slot x) {
    const Slot flags = unary(simd::Unary::IsNaN, x);
    if (flags != noSlot) nodes_[flags].type = ElementType::Bool;
    return flags;
}

Slot FusedElementwise::select(Slot condition, Slot ifTrue, Slot ifFalse) {
    return hasType(condition, ElementType::Bool)
               ? addOp({castToFloat(condition), ifTrue, ifFalse}, simd::getActiveKernels().select)
               : noSlot;
}

Slot FusedElementwise::castToFloat(Slot x) {
    if (x == noSlot || hasType(x, ElementType::Float32)) return x;
    if (!toPipelineType(nodes_[x].type)) return noSlot;
    // Op results remain float32 until they are stored.
    if (nodes_[x].isOp() && !hasType(x, ElementType::Bool)) return nodes_[x].inputs[0];
    return addNode({.inputs = {x, noSlot, noSlot, noSlot}});
}

Slot FusedElementwise::castToQuantized(Slot x, Slot zeroPoint, ElementType type) {
    if (type != ElementType::UInt8 && type != ElementType::Int8) return noSlot;
    const float minValue = type == ElementType::Int8 ? -128 : 0;
    const Slot rounded = unary(simd::Unary::Round, x);
    const Slot shifted = zeroPoint == noSlot ? rounded : binary(simd::Binary::Add, rounded, castToFloat(zeroPoint));
    const Slot stored = addOp({unary(simd::Unary::Saturate, shifted, {minValue, minValue + 255})}, {});
    if (stored != noSlot) nodes_[stored].type = type;
    return stored;
}

Slot FusedElementwise::reduce(simd::Reduction reduction, Slot x, Index axis, bool isMean) {
    const Slot slot = addOp({x}, makeRowLoop([=](const float* row, float* result, Index length) {
                                *result = simd::getActiveKernels().reduceRow(reduction, row, length) /
                                          (isMean ? static_cast<float>(length) : 1);
                            }));
    if (slot != noSlot) nodes_[slot].isReduction = true;
    return setRowAxis(slot, axis, false);
}

Slot FusedElementwise::softmax(Slot x, Index axis, bool isLogSoftmax, bool needsLastAxis) {
    return setRowAxis(addOp({x}, makeRowLoop([=](const float* row, float* result, Index length) {
                                simd::getActiveKernels().softmaxRow(row, result, length, isLogSoftmax);
                            })),
                      axis, needsLastAxis);
}

Slot FusedElementwise::layerNorm(Slot x, Index axis, const Tensor& scale, const Tensor& bias, float epsilon) {
    if (scale.rank() != 1 || scale.size() < 2 || (bias && bias.shape() != scale.shape())) return noSlot;
    const bool hasBias = static_cast<bool>(bias);
    const Slot scaleSlot = addOperand(toContiguous(scale));
    return setRowAxis(addOp({x, scaleSlot, hasBias ? addOperand(toContiguous(bias)) : scaleSlot},
                            [=](const Block& block) {
                                for (Index row = 0; row < block.rowCount; ++row)
                                    simd::getActiveKernels().normalizeRow(
                                        getRow<float>(block.inputs[0], row), getRow<float>(block.inputs[1], 0),
                                        hasBias ? getRow<float>(block.inputs[2], 0) : nullptr,
                                        getRow<float>(block.output, row), block.columnCount, epsilon);
                            }),
                      axis, true);
}

}  // namespace opscope::kernels
