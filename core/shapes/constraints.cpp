#include "core/shapes/constraints.h"

#include <ranges>
#include <unordered_map>

#include "core/ops/operator_list.h"
#include "core/shapes/constraint_rules.h"
#include "core/shapes/index_range.h"
#include "kernels/base/cast.h"

namespace opscope::shapes {

std::optional<bool> Constraint::evaluate(SymbolicDim::Lookup lookup) const {
    const std::optional<Index> leftValue = left.evaluate(lookup);
    const std::optional<Index> rightValue = right.evaluate(lookup);
    if (!leftValue || !rightValue) return std::nullopt;
    if (relation == Relation::AtMost) return *leftValue <= *rightValue;
    if (relation == Relation::MultipleOf && *rightValue > 0) return *leftValue % *rightValue == 0;
    return *leftValue == *rightValue;
}

std::optional<bool> Constraint::evaluate() const {
    return evaluate([](std::string_view /*name*/) { return std::optional<Index>(); });
}

void ConstraintContext::add(Constraint::Relation relation, const SymbolicDim& left, const SymbolicDim& right) {
    constraints.push_back({relation, left, right});
}

void ConstraintContext::requireBroadcast(const SymbolicShape& left, const SymbolicShape& right) {
    for (auto leftDim = left.rbegin(), rightDim = right.rbegin(); leftDim != left.rend() && rightDim != right.rend();
         ++leftDim, ++rightDim)
        if (!leftDim->is(1) && !rightDim->is(1)) requireEqual(*leftDim, *rightDim);
}

void ConstraintContext::requireShape(Index input, const SymbolicShape& expected) {
    if (!hasInput(input) || !this->getInput(input).shape || getRank(input) != std::ssize(expected)) return;
    for (Index axis = 0; axis < std::ssize(expected); ++axis)
        if (expected[axis].isKnown()) requireEqual(getDim(input, axis), expected[axis]);
}

void ConstraintContext::requireIndicesInRange(Index input, const SymbolicShape& lengths) {
    const SymbolicInfo& indices = this->getInput(input);
    for (std::size_t index = 0; const SymbolicDim& element : indices.symbolicElements.value_or(SymbolicShape{}))
        requireAtMost(element + 1, lengths[index++ % lengths.size()]);
    if (!indices.weight && lengths.size() == 1)
        requireAtMost(findMaxIndex(*this, getNode().inputs[input]) + 1, lengths[0]);
    // A large index tensor into a weight cannot constrain a dynamic dimension, so it is not read.
    if (!indices.weight || (!indices.isSmall() && this->getInput(0).weight)) throw InsufficientInfo{};
    std::vector<Index> minLengths(lengths.size());
    for (std::size_t index = 0; const Index element : kernels::toIntegers(indices.weight->getTensor())) {
        Index& minLength = minLengths[index++ % lengths.size()];
        // Saturates for INT64_MIN and INT64_MAX, which are out of range for any axis.
        constexpr Index maxIndex = std::numeric_limits<Index>::max() - 1;
        minLength = std::max(minLength, std::min(element < 0 ? -1 - element : element, maxIndex) + 1);
    }
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) requireAtMost(minLengths[axis], lengths[axis]);
}

std::vector<Constraint> findConstraints(const Model& model, const Node& node, InferenceState& state) {
    static const auto rules =
        ops::indexByOperator({getTensorConstraintRules, getLayerConstraintRules, getAttentionConstraintRules});
    const auto rule = node.function == noId ? rules.find(getQualifiedOp(node)) : rules.end();
    if (rule == rules.end()) return {};
    ConstraintContext context(model, node, state);
    try {
        rule->second.collect(context);
    } catch (const InsufficientInfo&) {
        context.constraints.emplace_back();  // placeholder for the undetermined constraints
    } catch (const std::exception&) {
        context.constraints.emplace_back();  // the run reports the invalid attribute or rank
    }
    return std::move(context.constraints);
}

}  // namespace opscope::shapes
