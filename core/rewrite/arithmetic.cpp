#include "core/rewrite/arithmetic.h"

#include "kernels/base/cast.h"

namespace opscope::rewrite {
namespace {

Term emitBinary(std::string_view op, const Operand& left, const Operand& right,
                const AttributeArguments& attributes = {}) {
    return emit(op, {left.toTerm(right.getTerm()), right.toTerm(left.getTerm())}, attributes);
}

}  // namespace

Term Operand::toTerm(Term typeSource) const {
    if (!literal_) return term_;
    const ElementType elementType = typeSource.getElementType();
    return typeSource.emitter->addConstant(kernels::cast(literal_, elementType));
}

Index Operand::getInt() const {
    return kernels::toIntegers(literal_).front();
}

bool Operand::isScalarEqualTo(double literal) const {
    if (literal_) return kernels::toDoubles(literal_).front() == literal;
    const WeightPtr& weight = term_.getInfo().weight;
    return weight && weight->getShape().empty() && kernels::toDoubles(weight->getTensor()).front() == literal;
}

Term emit(std::string_view op, const Terms& inputs, const AttributeArguments& attributes) {
    const auto firstPresent = std::ranges::find_if(inputs, &Term::operator bool);
    if (firstPresent == inputs.end()) fail("cannot emit {}: all of its inputs are missing", op);
    return firstPresent->emitter->emit(op, inputs, attributes).front();
}

Term castLike(Term typeSource, const Operand& literal) {
    return cast(literal.toTerm(typeSource), typeSource.getElementType());
}

Term cast(Term x, ElementType elementType) {
    return x.getElementType() == elementType ? x : emit("Cast", {x}, {{"to", static_cast<Index>(elementType)}});
}

Term castToInt64(Term x) {
    return cast(x, ElementType::Int64);
}

Term operator+(const Operand& left, const Operand& right) {
    if (right.isScalarEqualTo(0) && left.getTerm()) return left.getTerm();
    return left.isScalarEqualTo(0) && right.getTerm() ? right.getTerm() : emitBinary("Add", left, right);
}

Term operator-(const Operand& left, const Operand& right) {
    return right.isScalarEqualTo(0) && left.getTerm() ? left.getTerm() : emitBinary("Sub", left, right);
}

Term operator*(const Operand& left, const Operand& right) {
    if (right.isScalarEqualTo(1) && left.getTerm()) return left.getTerm();
    return left.isScalarEqualTo(1) && right.getTerm() ? right.getTerm() : emitBinary("Mul", left, right);
}

Term operator/(const Operand& left, const Operand& right) {
    return right.isScalarEqualTo(1) && left.getTerm() ? left.getTerm() : emitBinary("Div", left, right);
}

Term operator%(const Operand& left, const Operand& right) {
    const Term divisor = right.toTerm(left.getTerm());
    if (!isFloat(divisor.getElementType())) return emitBinary("Mod", left, divisor);
    const Term remainder = emitBinary("Mod", left, divisor, {{"fmod", 1}});
    return where(((remainder < 0) & (divisor > 0)) | ((remainder > 0) & (divisor < 0)), remainder + divisor, remainder);
}

Term operator-(Term x) {
    return emit("Neg", {x});
}

Term power(const Operand& base, const Operand& exponent) {
    return exponent.isScalarEqualTo(1) && base.getTerm() ? base.getTerm() : emitBinary("Pow", base, exponent);
}

Term minimum(const Operand& left, const Operand& right) {
    return emitBinary("Min", left, right);
}

Term maximum(const Operand& left, const Operand& right) {
    return emitBinary("Max", left, right);
}

Term clamp(Term x, const Operand& low, const Operand& high) {
    return minimum(maximum(x, low), high);
}

Term operator<(const Operand& left, const Operand& right) {
    return emitBinary("Less", left, right);
}

Term operator>(const Operand& left, const Operand& right) {
    return emitBinary("Greater", left, right);
}

Term operator<=(const Operand& left, const Operand& right) {
    return emitBinary("LessOrEqual", left, right);
}

Term operator>=(const Operand& left, const Operand& right) {
    return emitBinary("GreaterOrEqual", left, right);
}

Term equal(const Operand& left, const Operand& right) {
    return emitBinary("Equal", left, right);
}

Term operator&(Term left, Term right) {
    if (Operand(left).isScalarEqualTo(0) && right.getRank() == 0) return left;
    return Operand(right).isScalarEqualTo(0) && left.getRank() == 0 ? right : emit("And", {left, right});
}

Term operator|(Term left, Term right) {
    return emit("Or", {left, right});
}

Term operator~(Term x) {
    return emit("Not", {x});
}

Term where(Term condition, const Operand& ifTrue, const Operand& ifFalse) {
    const Term trueTerm = ifTrue.toTerm(ifFalse.getTerm());
    const Term falseTerm = ifFalse.toTerm(ifTrue.getTerm());
    if (Operand(condition).isScalarEqualTo(0) && trueTerm.getRank() == 0) return falseTerm;
    // Few runtimes support Where on boolean values.
    if (trueTerm.getElementType() == ElementType::Bool) return (condition & trueTerm) | (~condition & falseTerm);
    return emit("Where", {condition, trueTerm, falseTerm});
}

Term roundHalfAwayFromZero(Term x) {
    const Term magnitude = abs(x);
    const Term integerPart = floor(magnitude);
    return emit("Sign", {x}) * where(magnitude - integerPart < 0.5, integerPart, integerPart + 1);
}

Term reduce(std::string_view op, Term x, const std::vector<Index>& axes, bool keepsDims) {
    const Term axesTerm = axes.empty() ? Term() : x.emitter->addConstant(Tensor::vector(axes));
    return emit(op, {x, axesTerm}, {{"keepdims", keepsDims}});
}

Term countTrue(Term mask, const std::vector<Index>& axes, bool keepsDims) {
    return reduce("ReduceSum", castToInt64(mask), axes, keepsDims);
}

}  // namespace opscope::rewrite
