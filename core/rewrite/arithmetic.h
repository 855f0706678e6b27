#pragma once

#include "core/rewrite/emitter.h"

/// Elementwise operators and reductions on terms. A numeric literal takes the element type of the other operand.
namespace opscope::rewrite {

class Operand {
public:
    Operand(Term term) : term_(term) {}
    Operand(double floatValue) : literal_(Tensor::scalar(floatValue)) {}
    Operand(Index integer) : literal_(Tensor::scalar(integer)) {}
    Operand(int integer) : Operand(Index{integer}) {}

    /// Returns a null term if the operand is a literal.
    Term getTerm() const { return term_; }
    /// Returns the literal as an integer. The operand must be a literal.
    Index getInt() const;
    /// Returns the operand as a term. A literal becomes a constant with the element type of `typeSource`.
    Term toTerm(Term typeSource) const;
    /// Returns whether the operand is a constant scalar equal to `literal`.
    bool isScalarEqualTo(double literal) const;

private:
    Term term_;
    Tensor literal_;
};

/// Emits one node with one output. At least one of `inputs` must be present.
Term emit(std::string_view op, const Terms& inputs, const AttributeArguments& attributes = {});
Term castLike(Term typeSource, const Operand& literal);
Term cast(Term x, ElementType elementType);
Term castToInt64(Term x);

Term operator+(const Operand& left, const Operand& right);
Term operator-(const Operand& left, const Operand& right);
Term operator*(const Operand& left, const Operand& right);
/// Integer division truncates toward zero.
Term operator/(const Operand& left, const Operand& right);
/// The result has the sign of the divisor `right`.
Term operator%(const Operand& left, const Operand& right);
Term operator-(Term x);
Term power(const Operand& base, const Operand& exponent);
Term minimum(const Operand& left, const Operand& right);
Term maximum(const Operand& left, const Operand& right);
Term clamp(Term x, const Operand& low, const Operand& high);

Term operator<(const Operand& left, const Operand& right);
Term operator>(const Operand& left, const Operand& right);
Term operator<=(const Operand& left, const Operand& right);
Term operator>=(const Operand& left, const Operand& right);
Term equal(const Operand& left, const Operand& right);
Term operator&(Term left, Term right);
Term operator|(Term left, Term right);
Term operator~(Term x);
/// At least one of `ifTrue` and `ifFalse` must be a term.
Term where(Term condition, const Operand& ifTrue, const Operand& ifFalse);

inline Term abs(Term x) {
    return emit("Abs", {x});
}
inline Term exp(Term x) {
    return emit("Exp", {x});
}
inline Term log(Term x) {
    return emit("Log", {x});
}
inline Term sqrt(Term x) {
    return emit("Sqrt", {x});
}
inline Term floor(Term x) {
    return emit("Floor", {x});
}
inline Term sigmoid(Term x) {
    return emit("Sigmoid", {x});
}
Term roundHalfAwayFromZero(Term x);

/// `op` is an operator name such as "ReduceSum". Reduces all axes if `axes` is empty.
Term reduce(std::string_view op, Term x, const std::vector<Index>& axes = {}, bool keepsDims = false);
Term countTrue(Term mask, const std::vector<Index>& axes = {}, bool keepsDims = false);

}  // namespace opscope::rewrite
