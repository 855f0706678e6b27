#include "core/shapes/symbolic_dim.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

constexpr std::size_t maxTermCount = 6;
constexpr std::size_t maxFactorCount = 6;
constexpr std::size_t maxFactorTextLength = 200;
/// The first character of an anonymous dimension's name.
constexpr char anonymousPrefix = '\1';

Index floorDivide(Index left, Index right) {
    return left / right - (left % right != 0 && (left < 0) != (right < 0) ? 1 : 0);
}

bool isCompound(std::string_view text) {
    return text.find_first_of("+-/ ") != std::string_view::npos;
}

std::string parenthesize(const std::string& text) {
    return isCompound(text) ? "(" + text + ")" : text;
}

}  // namespace

/// A symbol, or `numerator / divisor` rounded down. Factors are compared by `text`.
struct SymbolicDim::Factor {
    std::string text;
    SymbolicDim numerator;
    Index divisor = 0;

    bool operator==(const Factor& other) const { return text == other.text; }
    auto operator<=>(const Factor& other) const { return text <=> other.text; }
};

struct SymbolicDim::Term {
    /// Sorted.
    std::vector<Factor> factors;
    Index coefficient = 0;

    bool operator==(const Term&) const = default;
};

SymbolicDim SymbolicDim::fromFactor(Factor factor) {
    if (factor.text.size() > maxFactorTextLength) return {};
    Terms terms(1);
    terms[0].factors.push_back(std::move(factor));
    terms[0].coefficient = 1;
    return makeSum(std::move(terms), 0);
}

SymbolicDim SymbolicDim::fromName(std::string name) {
    return fromFactor({std::move(name)});
}

SymbolicDim SymbolicDim::makeAnonymous(Index id) {
    return fromName(anonymousPrefix + std::to_string(id));
}

SymbolicDim SymbolicDim::makeSum(Terms terms, Index constant) {
    std::ranges::sort(terms, {}, &Term::factors);
    Terms merged;
    for (Term& term : terms) {
        if (term.factors.size() > maxFactorCount) return {};
        const bool hasSameFactors = !merged.empty() && merged.back().factors == term.factors;
        if (!hasSameFactors && !term.factors.empty()) {
            merged.push_back(std::move(term));
            continue;
        }
        Index& total = hasSameFactors ? merged.back().coefficient : constant;
        if (__builtin_add_overflow(total, term.coefficient, &total)) return {};
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    if (merged.size() > maxTermCount) return {};
    SymbolicDim sum(constant);
    if (!merged.empty()) sum.terms_ = std::make_shared<const Terms>(std::move(merged));
    return sum;
}

SymbolicDim::Terms SymbolicDim::getAllTerms() const {
    Terms terms = terms_ ? *terms_ : Terms();
    if (constant_ != 0) terms.push_back({{}, constant_});
    return terms;
}

const SymbolicDim::Factor* SymbolicDim::findSingleQuotient() const {
    if (!terms_ || terms_->size() != 1) return nullptr;
    const Term& term = terms_->front();
    const bool isSingleQuotient = term.coefficient == 1 && term.factors.size() == 1 && term.factors[0].divisor > 0;
    return isSingleQuotient ? term.factors.data() : nullptr;
}

bool SymbolicDim::isNonNegative() const {
    const auto isPositive = [](const Term& term) {
        return term.coefficient > 0 && std::ranges::all_of(term.factors, [](const Factor& factor) {
                   return factor.divisor == 0 || factor.numerator.isNonNegative();
               });
    };
    return isKnown_ && std::ranges::all_of(getAllTerms(), isPositive);
}

std::optional<Index> SymbolicDim::evaluate(Lookup lookup) const {
    if (!isKnown_) return std::nullopt;
    Index sum = constant_;
    for (const Term& term : terms_ ? std::span(*terms_) : std::span<const Term>()) {
        Index product = term.coefficient;
        for (const Factor& factor : term.factors) {
            const std::optional<Index> value =
                factor.divisor > 0 ? factor.numerator.evaluate(lookup) : lookup(factor.text);
            if (!value ||
                __builtin_mul_overflow(product, floorDivide(*value, std::max<Index>(factor.divisor, 1)), &product))
                return std::nullopt;
        }
        if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
    }
    return sum;
}

bool SymbolicDim::equals(const SymbolicDim& other) const {
    if (!isKnown_ || !other.isKnown_ || constant_ != other.constant_) return false;
    return terms_ == other.terms_ || (terms_ && other.terms_ && *terms_ == *other.terms_);
}

std::string SymbolicDim::formatExpression() const {
    if (!terms_) return std::to_string(constant_);
    if (const Factor* quotient = findSingleQuotient(); quotient && constant_ != 0)
        if (const SymbolicDim numerator = quotient->numerator + SymbolicDim(constant_) * quotient->divisor;
            numerator.isKnown_)
            return formatText("{}/{}", parenthesize(numerator.formatExpression()), quotient->divisor);
    Terms terms = getAllTerms();
    std::ranges::stable_partition(terms, [](const Term& term) { return term.coefficient > 0; });
    std::string text;
    for (const Term& term : terms) {
        if (!text.empty() && term.coefficient > 0) text += '+';
        if (term.factors.empty()) {
            text += std::to_string(term.coefficient);
            continue;
        }
        if (term.coefficient != 1) text += term.coefficient == -1 ? "-" : formatText("{}*", term.coefficient);
        const bool isSingleFactor = term.coefficient == 1 && term.factors.size() == 1;
        text += joinText(term.factors, "*", [&](const Factor& factor) {
            return isSingleFactor ? factor.text : parenthesize(factor.text);
        });
    }
    return text;
}

std::string SymbolicDim::toString() const {
    std::string text = isKnown_ ? formatExpression() : "";
    return text.find(anonymousPrefix) == std::string::npos ? text : "";
}

SymbolicDim operator+(const SymbolicDim& left, const SymbolicDim& right) {
    Index constant = 0;
    if (!left.isKnown_ || !right.isKnown_ || __builtin_add_overflow(left.constant_, right.constant_, &constant))
        return {};
    if (!left.terms_ || !right.terms_) {
        SymbolicDim sum = left.terms_ ? left : right;
        sum.constant_ = constant;
        return sum;
    }
    SymbolicDim::Terms terms = *left.terms_;
    terms.insert(terms.end(), right.terms_->begin(), right.terms_->end());
    return SymbolicDim::makeSum(std::move(terms), constant);
}

SymbolicDim operator*(const SymbolicDim& left, const SymbolicDim& right) {
    if (left.is(0) || right.is(1)) return left;
    if (right.is(0) || left.is(1)) return right;
    if (!left.isKnown_ || !right.isKnown_) return {};
    if (Index product = 0; left.isStatic() && right.isStatic())
        return __builtin_mul_overflow(left.constant_, right.constant_, &product) ? SymbolicDim() : SymbolicDim(product);
    SymbolicDim::Terms terms;
    for (const SymbolicDim::Term& leftTerm : left.getAllTerms()) {
        for (const SymbolicDim::Term& rightTerm : right.getAllTerms()) {
            SymbolicDim::Term& product = terms.emplace_back();
            std::ranges::merge(leftTerm.factors, rightTerm.factors, std::back_inserter(product.factors));
            if (__builtin_mul_overflow(leftTerm.coefficient, rightTerm.coefficient, &product.coefficient)) return {};
        }
    }
    return SymbolicDim::makeSum(std::move(terms), 0);
}

SymbolicDim SymbolicDim::divideByConstant(Index divisor) const {
    Terms divisibleTerms;
    Terms remainingTerms;
    Index commonDivisor = divisor;
    for (const Term& term : *terms_) {
        if (term.coefficient % divisor == 0) {
            divisibleTerms.push_back({term.factors, term.coefficient / divisor});
        } else {
            remainingTerms.push_back(term);
            commonDivisor = std::gcd(commonDivisor, term.coefficient % divisor);
        }
    }
    SymbolicDim exactQuotient = makeSum(std::move(divisibleTerms), floorDivide(constant_, divisor));
    if (remainingTerms.empty()) return exactQuotient;
    for (Term& term : remainingTerms) term.coefficient /= commonDivisor;
    const SymbolicDim numerator = makeSum(
        std::move(remainingTerms), (constant_ % divisor + (constant_ % divisor < 0 ? divisor : 0)) / commonDivisor);
    divisor /= commonDivisor;
    // floor(floor(x / a) / b) equals floor(x / (a * b)), which keeps the expressions of stacked strided convolutions
    // short.
    if (const Factor* innerQuotient = numerator.findSingleQuotient())
        return exactQuotient + (innerQuotient->numerator + SymbolicDim(numerator.constant_) * innerQuotient->divisor) /
                                   (SymbolicDim(innerQuotient->divisor) * divisor);
    return exactQuotient +
           fromFactor({formatText("{}/{}", parenthesize(numerator.formatExpression()), divisor), numerator, divisor});
}

/// Polynomial long division. Returns an unknown dimension if there is a remainder.
SymbolicDim SymbolicDim::divideByExpression(const SymbolicDim& divisor) const {
    const Term& leadingTerm =
        *std::ranges::max_element(*divisor.terms_, {}, [](const Term& term) { return term.factors.size(); });
    SymbolicDim quotient = 0;
    SymbolicDim remainder = *this;
    for (std::size_t step = 0; step < maxTermCount && remainder.terms_; ++step) {
        const auto match = std::ranges::find_if(*remainder.terms_, [&](const Term& term) {
            return (leadingTerm.coefficient == -1 || term.coefficient % leadingTerm.coefficient == 0) &&
                   std::ranges::includes(term.factors, leadingTerm.factors);
        });
        if (match == remainder.terms_->end()) return {};
        Term quotientTerm{{}, (SymbolicDim(match->coefficient) / leadingTerm.coefficient).getValueOr(0)};
        std::ranges::set_difference(match->factors, leadingTerm.factors, std::back_inserter(quotientTerm.factors));
        const SymbolicDim partialQuotient = makeSum({quotientTerm}, 0);
        quotient = quotient + partialQuotient;
        remainder = remainder - partialQuotient * divisor;
    }
    return remainder.is(0) ? quotient : SymbolicDim();
}

SymbolicDim operator/(const SymbolicDim& left, const SymbolicDim& right) {
    if (!left.isKnown_ || !right.isKnown_ || right.is(0)) return {};
    if (right.is(1) || right.is(-1)) return left * right;
    if (right.terms_) return left.divideByExpression(right);
    if (left.isStatic()) return floorDivide(left.constant_, right.constant_);
    return right.constant_ > 0 ? left.divideByConstant(right.constant_) : SymbolicDim();
}

SymbolicDim computeProduct(const SymbolicShape& dims) {
    return std::accumulate(dims.begin(), dims.end(), SymbolicDim(1), std::multiplies{});
}

}  // namespace opscope
