#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/base/function_ref.h"
#include "kernels/tensor/index.h"

namespace opscope {

/// An integer known before run time: a constant, an expression over symbols such as "batch*seq" or "(H+1)/2", or
/// unknown. Arithmetic that overflows, or whose expression would grow too long, gives an unknown result.
class SymbolicDim {
public:
    SymbolicDim() = default;
    SymbolicDim(Index value) : constant_(value), isKnown_(true) {}
    SymbolicDim(int value) : SymbolicDim(Index{value}) {}
    static SymbolicDim fromName(std::string name);
    /// Returns a dimension that equals only itself and is displayed as unknown.
    static SymbolicDim makeAnonymous(Index id);

    bool isKnown() const { return isKnown_; }
    bool isStatic() const { return isKnown_ && !terms_; }
    bool is(Index value) const { return isStatic() && constant_ == value; }
    Index getValueOr(Index defaultValue) const { return isStatic() ? constant_ : defaultValue; }
    /// Returns true if the expression is non-negative for all values of its symbols.
    bool isNonNegative() const;
    /// Returns an empty string if the dimension is unknown or depends on an anonymous dimension.
    std::string toString() const;

    using Lookup = FunctionRef<std::optional<Index>(std::string_view name)>;
    /// Returns nullopt if the dimension is unknown, `lookup` cannot resolve one of its symbols, or the value overflows.
    std::optional<Index> evaluate(Lookup lookup) const;

    /// Returns true if both dimensions are known and identical.
    bool equals(const SymbolicDim& other) const;

    friend SymbolicDim operator+(const SymbolicDim& left, const SymbolicDim& right);
    friend SymbolicDim operator-(const SymbolicDim& left, const SymbolicDim& right) { return left + right * -1; }
    friend SymbolicDim operator*(const SymbolicDim& left, const SymbolicDim& right);
    /// Floor division.
    friend SymbolicDim operator/(const SymbolicDim& left, const SymbolicDim& right);

private:
    struct Factor;
    struct Term;
    using Terms = std::vector<Term>;

    static SymbolicDim makeSum(Terms terms, Index constant);
    static SymbolicDim fromFactor(Factor factor);
    /// Returns the terms, including the constant as a term without factors.
    Terms getAllTerms() const;
    /// Returns null unless the expression is one floor quotient plus a constant.
    const Factor* findSingleQuotient() const;
    SymbolicDim divideByConstant(Index divisor) const;
    SymbolicDim divideByExpression(const SymbolicDim& divisor) const;
    std::string formatExpression() const;

    std::shared_ptr<const Terms> terms_;
    Index constant_ = 0;
    bool isKnown_ = false;
};

using SymbolicShape = std::vector<SymbolicDim>;

SymbolicDim computeProduct(const SymbolicShape& dims);

}  // namespace opscope
