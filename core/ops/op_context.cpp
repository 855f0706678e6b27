#include "core/ops/op_context.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/error.h"

namespace opscope::ops {
namespace {

Tensor requireOneElement(Tensor tensor, Index inputIndex) {
    if (tensor.size() != 1) fail("input {} is {}, but must be one number", inputIndex, describe(tensor));
    return tensor;
}

}  // namespace

RuntimeValue readValue(const Model& model, const std::vector<RuntimeValue>& runtimeValues, ValueId id,
                       LoadTimer* timer) {
    if (runtimeValues[id]) return runtimeValues[id];
    const Value& value = model.values[id];
    if (!value.weight) fail("the tensor \"{}\" has no value", value.name);
    return value.weight->getTensor(timer);
}

RuntimeValue OpContext::getInputValue(Index inputIndex) const {
    if (!hasInput(inputIndex)) fail("input {} is missing", inputIndex);
    return readValue(model_, runtimeValues_, node_.inputs[inputIndex], getLoadTimer());
}

Tensor OpContext::getInput(Index inputIndex) const {
    Tensor tensor = getInputValue(inputIndex).tensor();
    if ((traits_ & ComputesInFloat32) != 0) tensor = kernels::widenToFloat32(tensor);
    if ((traits_ & AcceptsStrides) == 0) tensor = kernels::toContiguous(tensor);
    return tensor;
}

std::vector<Tensor> OpContext::getInputs(Index firstIndex) const {
    std::vector<Tensor> tensors;
    for (Index index = firstIndex; index < getInputCount(); ++index) tensors.push_back(getInput(index));
    return tensors;
}

std::vector<RuntimeValue> OpContext::getInputValues(Index firstIndex) const {
    std::vector<RuntimeValue> values;
    for (Index index = firstIndex; index < getInputCount(); ++index) values.push_back(getInputValue(index));
    return values;
}

std::vector<Index> OpContext::getInts(Index inputIndex) const {
    return hasInput(inputIndex) ? kernels::toIntegers(this->getInput(inputIndex)) : std::vector<Index>{};
}

Index OpContext::getInt(Index inputIndex) const {
    return kernels::toIntegers(requireOneElement(this->getInput(inputIndex), inputIndex)).front();
}

double OpContext::getDouble(Index inputIndex) const {
    return kernels::toDoubles(requireOneElement(this->getInput(inputIndex), inputIndex)).front();
}

const Weight* OpContext::getWeight(Index inputIndex) const {
    if (!hasInput(inputIndex)) return nullptr;
    const RuntimeValue& value = runtimeValues_[node_.inputs[inputIndex]];
    return value ? value.getConstant() : model_.values[node_.inputs[inputIndex]].weight.get();
}

Index OpContext::getWeightId(Index inputIndex) const {
    const Weight* weight = getWeight(inputIndex);
    return weight ? weight->getId() : 0;
}

Shape OpContext::getInputShape(Index inputIndex) const {
    const Weight* weight = getWeight(inputIndex);
    return weight ? weight->getShape() : getInputValue(inputIndex).tensor().shape();
}

std::uint32_t OpContext::generateSeed(std::optional<std::uint32_t> nodeSeed) {
    if (!rngState_) fail("a random operator cannot be evaluated outside a run");
    rngCallCounter_ = nodeSeed ? &rngState_->rngCallCountByNode[&node_] : &rngState_->rngCallCount;
    // 2^32 over the golden ratio, whose multiples stay far apart.
    constexpr std::uint32_t stride = 0x9E3779B9;
    const std::uint64_t firstSeed = nodeSeed ? *nodeSeed : rngState_->seed + (rngState_->seed >> 32) + stride;
    return static_cast<std::uint32_t>(firstSeed + stride * *rngCallCounter_);
}

void OpContext::commitRngCall() {
    if (rngCallCounter_) ++*rngCallCounter_;
}

ElementType OpContext::findFirstFloatType() const {
    for (Index index = 0; index < getInputCount(); ++index) {
        if (!hasInput(index)) continue;
        const RuntimeValue& value = runtimeValues_[node_.inputs[index]];
        const Weight* weight = getWeight(index);
        if (value.isTensor() && isFloat(value.tensor().type())) return value.tensor().type();
        if (weight && isFloat(weight->getType())) return weight->getType();
    }
    return ElementType::Float32;
}

void OpContext::setOutput(Index outputIndex, RuntimeValue value) {
    if (!hasOutput(outputIndex)) return;
    if ((traits_ & ComputesInFloat32) != 0 && value.isTensor() && value.tensor().type() == ElementType::Float32)
        if (const ElementType type = findFirstFloatType(); isNarrowFloat(type))
            value = kernels::cast(value.tensor(), type);
    setExactOutput(outputIndex, std::move(value));
}

void OpContext::setExactOutput(Index outputIndex, RuntimeValue value) {
    if (hasOutput(outputIndex)) runtimeValues_[node_.outputs[outputIndex]] = std::move(value);
}

}  // namespace opscope::ops
