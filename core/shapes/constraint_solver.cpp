// Min-conflicts search. Each step takes the violated constraint that has the fewest unlocked variables, tries the moves
// that satisfy it, applies the one that breaks the fewest others, and locks its variables. A locked variable moves
// again only to reduce the violations, so the search terminates.
#include "core/shapes/constraint_solver.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>
#include <set>

namespace opscope::shapes {
namespace {

constexpr char variablePrefix = '#';
constexpr Index maxVariableValue = 1 << 20;
constexpr Index scanRadius = 512;
/// An evaluation count rather than a timeout, so that the result is deterministic.
constexpr Index maxEvaluationCount = 2'000'000;

std::optional<std::size_t> parseVariable(std::string_view name, std::size_t variableCount) {
    std::size_t index = variableCount;
    if (name.starts_with(variablePrefix)) std::from_chars(name.data() + 1, name.data() + name.size(), index);
    return index < variableCount ? std::optional(index) : std::nullopt;
}

class Solver {
public:
    Solver(const std::vector<Constraint>& constraints, std::vector<SolverVariable>& variables)
        : variables_(variables),
          preferred_(variables),
          entriesByVariable_(variables.size()),
          isLocked_(variables.size()) {
        std::set<std::tuple<Constraint::Relation, std::string, std::string>> distinct;
        for (const Constraint& constraint : constraints) {
            if (constraint.left.equals(constraint.right)) continue;
            const auto left = findVariables(constraint.left, variables.size());
            const auto right = findVariables(constraint.right, variables.size());
            if (!left || !right || (left->empty() && right->empty()) ||
                !distinct.emplace(constraint.relation, constraint.left.toString(), constraint.right.toString()).second)
                continue;
            Entry entry{&constraint};
            std::ranges::set_union(*left, *right, std::back_inserter(entry.variables));
            for (const std::size_t variable : entry.variables) entriesByVariable_[variable].push_back(entries_.size());
            entries_.push_back(std::move(entry));
        }
    }

    void solve() {
        for (Entry* entry = selectViolated(); entry && evaluationCount_ < maxEvaluationCount;
             entry = selectViolated()) {
            const std::optional<Move> move = findBestMove(*entry);
            entry->isUnsolvable = !move;
            for (const auto& [variable, value] : move ? move->assignments : Assignments()) {
                variables_[variable].value = value;
                isLocked_[variable] = true;
            }
        }
    }

private:
    using Indices = std::vector<std::size_t>;
    using Assignments = std::vector<std::pair<std::size_t, Index>>;

    struct Entry {
        const Constraint* constraint;
        Indices variables;
        bool isUnsolvable = false;
    };

    struct Move {
        Assignments assignments;
        /// The number of newly violated constraints, the highest priority among the changed variables, the net change
        /// in the violation count, and the distance moved.
        std::tuple<Index, int, Index, double> cost;
    };

    auto makeLookup() const {
        return [this](std::string_view name) -> std::optional<Index> {
            const std::optional<std::size_t> index = parseVariable(name, variables_.size());
            return index ? std::optional(variables_[*index].value) : std::nullopt;
        };
    }

    bool isSatisfied(const Entry& entry) {
        ++evaluationCount_;
        return entry.constraint->evaluate(makeLookup()).value_or(false);
    }

    Entry* selectViolated() {
        Entry* selected = nullptr;
        Index minUnlockedCount = std::numeric_limits<Index>::max();
        for (Entry& entry : entries_) {
            const Index unlockedCount =
                std::ranges::count_if(entry.variables, [&](std::size_t variable) { return !isLocked_[variable]; });
            if (entry.isUnsolvable || unlockedCount >= minUnlockedCount || isSatisfied(entry)) continue;
            selected = &entry;
            minUnlockedCount = unlockedCount;
        }
        return selected;
    }

    std::optional<Move> findBestMove(const Entry& entry) {
        std::optional<Move> best;
        for (const std::size_t variable : entry.variables) {
            // Variables with equal priority and value, such as an image's height and width, may move together.
            Indices similar;
            Indices unlocked;
            for (const std::size_t neighbor : entry.variables) {
                if (variables_[neighbor].priority == variables_[variable].priority &&
                    variables_[neighbor].value == variables_[variable].value)
                    similar.push_back(neighbor);
                if (neighbor != variable && !isLocked_[neighbor]) unlocked.push_back(neighbor);
            }
            tryMoves(entry, {variable}, {}, best);
            if (similar.size() > 1 && similar.front() == variable) tryMoves(entry, similar, {}, best);
            if (!unlocked.empty()) tryMoves(entry, {variable}, unlocked, best);
        }
        return best;
    }

    /// Tries each candidate value for all variables in `moved`, with those in `minimized` at their minimums.
    void tryMoves(const Entry& entry, const Indices& moved, const Indices& minimized, std::optional<Move>& best) {
        Assignments original;
        std::set<std::size_t> affected;
        bool movesLocked = false;
        for (const Indices* group : {&moved, &minimized}) {
            for (const std::size_t variable : *group) {
                original.emplace_back(variable, variables_[variable].value);
                affected.insert(entriesByVariable_[variable].begin(), entriesByVariable_[variable].end());
                movesLocked = movesLocked || isLocked_[variable];
            }
        }
        Indices satisfied;
        Indices violated;
        for (const std::size_t index : affected) (isSatisfied(entries_[index]) ? satisfied : violated).push_back(index);
        const auto countViolations = [&](const Indices& indices) {
            return std::ranges::count_if(indices, [&](std::size_t index) { return !isSatisfied(entries_[index]); });
        };
        for (const std::size_t variable : minimized) variables_[variable].value = variables_[variable].minimum;
        for (const Index candidate : listCandidates(entry, moved)) {
            for (const std::size_t variable : moved) variables_[variable].value = candidate;
            if (evaluationCount_ >= maxEvaluationCount || !isSatisfied(entry)) continue;
            const Index newViolationCount = countViolations(satisfied);
            const Index violationChange = newViolationCount + countViolations(violated) - std::ssize(violated);
            const Move move = makeMove(entry, original, newViolationCount, violationChange);
            if ((!movesLocked || violationChange < 0) && (!best || move.cost < best->cost)) best = move;
        }
        for (const auto& [variable, value] : original) variables_[variable].value = value;
    }

    Move makeMove(const Entry& entry, const Assignments& original, Index newViolationCount,
                  Index violationChange) const {
        Move move;
        int priority = 0;
        double distance = 0;
        for (const auto& [variable, originalValue] : original) {
            const Index value = variables_[variable].value;
            if (value == originalValue) continue;
            move.assignments.emplace_back(variable, value);
            priority = std::max(priority, variables_[variable].priority);
            const double logRatio =
                std::log1p(static_cast<double>(value)) - std::log1p(static_cast<double>(preferred_[variable].value));
            distance += logRatio * logRatio;
            // Strides map several input sizes to one output size. The one with the most factors of 2 is the likely
            // design size.
            if (entry.constraint->relation != Constraint::Relation::AtMost)
                distance -= 0.15 * std::min(std::countr_zero(static_cast<std::uint64_t>(value)), 5);
        }
        move.cost = {newViolationCount, priority, violationChange, distance};
        return move;
    }

    /// Returns the values near the minimum, near the preferred value, and near where the constraint's two sides cross.
    std::vector<Index> listCandidates(const Entry& entry, const Indices& moved) {
        const auto isLeftSmaller = [&](Index value) {
            for (const std::size_t variable : moved) variables_[variable].value = value;
            constexpr Index overflow = std::numeric_limits<Index>::max();
            return entry.constraint->left.evaluate(makeLookup()).value_or(overflow) <
                   entry.constraint->right.evaluate(makeLookup()).value_or(overflow);
        };
        const Index minimum = variables_[moved.front()].minimum;
        Index low = minimum;
        Index high = maxVariableValue;
        for (const bool isLeftSmallerAtMinimum = isLeftSmaller(minimum); high - low > 1;) {
            const Index middle = std::midpoint(low, high);
            (isLeftSmaller(middle) == isLeftSmallerAtMinimum ? low : high) = middle;
        }
        std::array centers{minimum, std::min(preferred_[moved.front()].value, maxVariableValue),
                           high < maxVariableValue ? high : minimum};
        std::ranges::sort(centers);
        std::vector<Index> candidates;
        Index next = minimum;
        for (const Index center : centers)
            for (next = std::max(next, center - scanRadius); next <= center + scanRadius; ++next)
                candidates.push_back(next);
        return candidates;
    }

    std::vector<SolverVariable>& variables_;
    std::vector<SolverVariable> preferred_;
    std::vector<Entry> entries_;
    std::vector<Indices> entriesByVariable_;
    std::vector<bool> isLocked_;
    Index evaluationCount_ = 0;
};

}  // namespace

SymbolicDim makeVariable(std::size_t index) {
    return SymbolicDim::fromName(variablePrefix + std::to_string(index));
}

std::optional<std::vector<std::size_t>> findVariables(const SymbolicDim& dim, std::size_t variableCount) {
    std::set<std::size_t> indices;
    const auto collectVariable = [&](std::string_view name) -> std::optional<Index> {
        const std::optional<std::size_t> index = parseVariable(name, variableCount);
        if (!index) return std::nullopt;
        indices.insert(*index);
        return 1;
    };
    if (!dim.evaluate(collectVariable)) return std::nullopt;
    return std::vector(indices.begin(), indices.end());
}

void solveConstraints(const std::vector<Constraint>& constraints, std::vector<SolverVariable>& variables) {
    Solver(constraints, variables).solve();
}

}  // namespace opscope::shapes
