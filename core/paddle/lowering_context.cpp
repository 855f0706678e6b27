#include "core/paddle/lowering_context.h"

#include "core/paddle/translator.h"
#include "kernels/base/cast.h"

namespace opscope::paddle {

LoweringContext::LoweringContext(Translator& translator, const Op& op, const LoweringDef& definition,
                                 const Signature& signature)
    : translator_(translator), op_(op), definition_(definition), signature_(signature), isRead_(op.inputs.size()) {}

Emitter& LoweringContext::getEmitter() const {
    return translator_;
}

Index LoweringContext::getPirVersion() const {
    return translator_.getProgram().isPir ? translator_.getProgram().version : 0;
}

std::vector<VariableId> LoweringContext::getInputVariables(std::string_view operand) {
    const std::vector<std::size_t> positions = signature_.findInputSlots(op_, operand);
    for (const std::size_t position : positions) isRead_[position] = true;
    return positions.empty() ? std::vector<VariableId>() : op_.inputs[positions[0]].variables;
}

std::vector<VariableId> LoweringContext::takeRemainingVariables() {
    std::vector<VariableId> variables;
    for (std::size_t index = 0; index < isRead_.size(); ++index) {
        if (!isRead_[index]) std::ranges::copy(op_.inputs[index].variables, std::back_inserter(variables));
        isRead_[index] = true;
    }
    return variables;
}

bool LoweringContext::isComplex(std::string_view operand) {
    return std::ranges::any_of(getInputVariables(operand), [&](VariableId variable) {
        return opscope::isComplex(translator_.getProgram().variables[variable].type.elementType);
    });
}

Terms LoweringContext::getInputs(std::string_view operand) {
    if (isComplex(operand)) fail("input \"{}\" is complex, which is not supported for this operator", operand);
    Terms terms;
    for (const VariableId variable : getInputVariables(operand)) terms.push_back(translator_.read(variable));
    return terms;
}

Term LoweringContext::getInput(std::string_view operand) {
    const Terms terms = getInputs(operand);
    if (terms.size() != 1) fail("input \"{}\" has {} tensors, but must have exactly 1", operand, terms.size());
    return terms[0];
}

Term LoweringContext::getRealOrComplexInput(std::string_view operand) {
    return isComplex(operand) ? translator_.read(getInputVariables(operand)[0]) : getInput(operand);
}

Tensor LoweringContext::getAttributeTensor(std::string_view name) const {
    const OpAttribute::Value* value = signature_.findAttributeValue(op_, name);
    if (!value) return {};
    return std::visit(
        [&]<typename T>(const T& alternative) -> Tensor {
            if constexpr (std::is_arithmetic_v<T>)
                return Tensor::scalar(alternative);
            else if constexpr (std::is_same_v<T, std::vector<Index>> || std::is_same_v<T, std::vector<double>>)
                return Tensor::vector(alternative);
            else
                fail("the attribute \"{}\" is a string, but must be a number", name);
        },
        *value);
}

Term LoweringContext::getListTerm(std::string_view name) {
    if (!hasInput(name)) return makeConstant(Tensor::vector(getInts(name)));
    Terms items = getInputs(name);
    // In a list of several tensors, each has one element.
    for (Term& item : items)
        if (items.size() > 1) item = reshape(item, {1});
    return IntList(items).toTerm(getEmitter());
}

Term LoweringContext::getScalarTerm(std::string_view name, ElementType elementType, double defaultValue) {
    if (hasInput(name)) return cast(toScalar(getInput(name)), elementType);
    const Tensor attribute = getAttributeTensor(name);
    return toScalar(makeConstant(kernels::cast(attribute ? attribute : Tensor::scalar(defaultValue), elementType)));
}

Terms LoweringContext::dispatchOnAxis(Index rank, FunctionRef<Terms(Index)> emitForAxis,
                                      FunctionRef<bool(Index)> isValidAxis) {
    const Term axis = getScalarTerm("axis", ElementType::Int64, 0);
    if (const auto constantAxis = axis.getConstantInts()) return emitForAxis(resolveAxis(constantAxis->at(0), rank));
    std::vector<Index> validAxes;
    std::vector<Index> caseIndexByAxis;
    for (Index candidate = 0; candidate < rank; ++candidate) {
        caseIndexByAxis.push_back(isValidAxis(candidate) ? std::ssize(validAxes) : rank);
        if (caseIndexByAxis.back() < rank) validAxes.push_back(candidate);
    }
    if (validAxes.empty()) fail("the input shapes are not valid for any of the {} possible axes", rank);
    return emitSwitch(gather(makeConstant(Tensor::vector(caseIndexByAxis)), axis), std::ssize(validAxes),
                      [&](Index index) { return emitForAxis(validAxes[index]); });
}

Tensor LoweringContext::getConstantTensor(std::string_view name) {
    if (!hasInput(name)) return getAttributeTensor(name);
    const Terms items = getInputs(name);
    Tensor tensor = (items.size() == 1 ? items[0] : getListTerm(name)).getInfo().getConstant();
    if (!tensor) fail("input \"{}\" is computed at run time, but must be constant", name);
    return tensor;
}

std::vector<Index> LoweringContext::getInts(std::string_view name, std::vector<Index> defaultValue) {
    const Tensor tensor = getConstantTensor(name);
    return tensor ? kernels::toIntegers(kernels::cast(tensor, ElementType::Int64)) : std::move(defaultValue);
}

std::vector<double> LoweringContext::getFloats(std::string_view name) {
    const Tensor tensor = getConstantTensor(name);
    return tensor ? kernels::toDoubles(tensor) : std::vector<double>();
}

Index LoweringContext::getInt(std::string_view name, Index defaultValue) {
    const std::vector<Index> values = getInts(name);
    return values.empty() ? defaultValue : values[0];
}

double LoweringContext::getFloat(std::string_view name, double defaultValue) {
    const std::vector<double> values = getFloats(name);
    return values.empty() ? defaultValue : values[0];
}

std::string LoweringContext::getString(std::string_view name, std::string_view defaultValue) const {
    const OpAttribute::Value* value = signature_.findAttributeValue(op_, name);
    if (!value) return std::string(defaultValue);
    if (!std::holds_alternative<std::string>(*value)) fail("the attribute \"{}\" must be a string", name);
    return std::get<std::string>(*value);
}

int LoweringContext::getEnumIndex(std::string_view name, std::initializer_list<std::string_view> choices) const {
    const std::string value = getString(name, *choices.begin());
    const auto* match =
        std::ranges::find_if(choices, [&](std::string_view choice) { return isSameName(choice, value); });
    if (match == choices.end())
        fail("the attribute \"{}\" is \"{}\", but must be one of: {}", name, value,
             joinText(choices, ", ", std::identity{}));
    return static_cast<int>(match - choices.begin());
}

ElementType LoweringContext::getElementType(std::string_view name, ElementType defaultValue) const {
    const OpAttribute::Value* value = signature_.findAttributeValue(op_, name);
    ElementType type = ElementType::Undefined;
    if (const auto* typeName = std::get_if<std::string>(value)) type = parseDtypeName(*typeName);
    if (const auto* code = std::get_if<Index>(value)) type = decodeDtype(*code);
    if (opscope::isComplex(type))
        fail("the attribute \"{}\" is {}, but complex outputs are not supported for this operator", name,
             getTypeName(type));
    return type == ElementType::Undefined ? defaultValue : type;
}

bool LoweringContext::isChannelsLast() const {
    const std::string format = getString("data_format", getString("data_layout", ""));
    return format.size() > 2 && format.ends_with('C');
}

Term LoweringContext::makeConstant(ElementType elementType, const Shape& shape,
                                   const std::vector<double>& values) const {
    return makeConstant(kernels::fromDoubles(elementType, shape, values));
}

Index LoweringContext::getOutputCount(std::string_view result) const {
    const Slot* slot = signature_.findOutputSlot(op_, result);
    return slot ? std::ssize(slot->variables) : 0;
}

bool LoweringContext::isOutputUsed(std::string_view result) const {
    const Slot* slot = signature_.findOutputSlot(op_, result);
    return slot &&
           std::ranges::any_of(slot->variables, [&](VariableId variable) { return translator_.isRead(variable); });
}

const ValueType& LoweringContext::getDeclaredType(std::string_view result) const {
    const Slot* slot = signature_.findOutputSlot(op_, result);
    if (!slot) fail("required output \"{}\" is missing", result);
    return translator_.getProgram().variables[slot->variables[0]].type;
}

Term LoweringContext::setOutputs(std::string_view result, const Terms& terms) {
    const Slot* slot = signature_.findOutputSlot(op_, result);
    if (!slot) return {};
    if (slot->variables.size() != terms.size())
        fail("output \"{}\" lists {} tensors, but the operator produces {}", result, slot->variables.size(),
             terms.size());
    for (std::size_t index = 0; index < terms.size(); ++index) writeVariable(slot->variables[index], terms[index]);
    return {};
}

std::vector<LoweringContext::Result> LoweringContext::run() && {
    if (const Term firstResult = definition_.lower(*this)) {
        const Index secondaryResultCount = std::ssize(results_);
        setOutput(signature_.getFirstResultName(), firstResult);
        std::rotate(results_.begin(), results_.begin() + secondaryResultCount, results_.end());
    }
    for (std::size_t index = 0; index < isRead_.size(); ++index)
        if (!isRead_[index] && !op_.inputs[index].variables.empty() && !signature_.isInputIgnored(op_, index))
            fail("input \"{}\" is not supported", signature_.getSlotRole(op_, index, true));
    return std::move(results_);
}

Term lowerUnary(LoweringContext& context) {
    return emit(context.getVariant(), {context.getInput()});
}

Term lowerIdentity(LoweringContext& context) {
    return context.getRealOrComplexInput();
}

Term getFloatInput(LoweringContext& context) {
    const Term x = context.getInput();
    return isFloat(x.getElementType()) ? x : cast(x, ElementType::Float32);
}

Term applyChannelsFirst(LoweringContext& context, Term x, FunctionRef<Term(Term)> compute) {
    return context.isChannelsLast() ? moveAxis(compute(moveAxis(x, -1, 1)), 1, -1) : compute(x);
}

}  // namespace opscope::paddle
