#pragma once

#include <limits>

#include "core/rewrite/arithmetic.h"

/// Data movement and shape operators on terms.
namespace opscope::rewrite {

constexpr Index axisEnd = std::numeric_limits<Index>::max();
constexpr Index axisStart = std::numeric_limits<Index>::min();

/// An integer list built from literals and terms, such as `{batch, -1, 4}`. A term contributes all its elements.
class IntList {
public:
    IntList(std::initializer_list<Operand> items) : items_(items) {}
    IntList(std::vector<Operand> items) : items_(std::move(items)) {}
    IntList(const std::vector<Index>& integers) : items_(integers.begin(), integers.end()) {}
    IntList(const Terms& terms) : items_(terms.begin(), terms.end()) {}
    IntList(Term term) : items_{term} {}

    /// Returns the list as an int64 vector.
    Term toTerm(Emitter& emitter) const;

private:
    std::vector<Operand> items_;
};

/// Returns the dimensions of `x` for the axes [first, end). Negative bounds count from the end.
Term emitShape(Term x, Index first = 0, Index end = axisEnd);
/// Returns the dimension of `x` at `axis` as an int64 scalar.
Term emitDim(Term x, Index axis);

/// A 0 in `shape` copies the dimension of `x` at the same axis.
Term reshape(Term x, const IntList& shape);
Term flatten(Term x);
/// Reshapes the one-element tensor `x` to a scalar.
Term toScalar(Term x);
Term squeeze(Term x, const std::vector<Index>& axes);
Term unsqueeze(Term x, const std::vector<Index>& axes);
/// Appends `count` axes of size 1.
Term appendUnitAxes(Term x, Index count);
/// Reshapes `vector` to `rank` axes, all of size 1 except `axis`.
Term reshapeAlongAxis(Term vector, Index axis, Index rank);
Term transpose(Term x, const std::vector<Index>& order);
Term moveAxis(Term x, Index sourceAxis, Index targetAxis);
Term expand(Term x, const IntList& shape);
Term concat(const Terms& parts, Index axis);
Term stack(const Terms& parts, Index axis);
Terms split(Term x, Index axis, Index count);
/// Returns the `count` slices of `x` along `axis`, with that axis removed.
Terms unstack(Term x, Index axis, Index count);
Term slice(Term x, Index axis, const Operand& start, const Operand& end, const Operand& step = 1);
/// Returns the slice of `x` at `index` along `axis`, with that axis removed.
Term selectIndex(Term x, Index axis, Index index);
Term gather(Term x, Term indices, Index axis = 0);
Term gatherElements(Term x, Term indices, Index axis);
Term scatterElements(Term x, Term indices, Term values, Index axis, const char* reduction = "none");
/// `pads` lists the begin padding of every axis, then the end padding of every axis. Negative padding crops.
Term pad(Term x, const IntList& pads, const Operand& fillValue = 0);

/// Returns 0, 1, ..., count - 1 as int64.
Term range(Term count);
Term range(Emitter& emitter, Index count);
Term full(Term value, const IntList& shape);
/// Returns a vector in which each index i is repeated `counts[i]` times.
Term repeatIndices(Term counts);
/// Returns the `count` largest (or, unless `isLargest`, smallest) values in sorted order, and their indices.
std::pair<Term, Term> topK(Term x, const Operand& count, Index axis = -1, bool isLargest = true);

}  // namespace opscope::rewrite
