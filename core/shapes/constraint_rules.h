#pragma once

#include "core/shapes/constraints.h"

namespace opscope::shapes {

/// The context in which a rule collects the constraints of one node.
class ConstraintContext : public InferenceContext {
public:
    using InferenceContext::InferenceContext;

    std::vector<Constraint> constraints;

    void requireEqual(const SymbolicDim& left, const SymbolicDim& right) {
        add(Constraint::Relation::Equal, left, right);
    }
    void requireAtMost(const SymbolicDim& left, const SymbolicDim& right) {
        add(Constraint::Relation::AtMost, left, right);
    }
    void requireMultiple(const SymbolicDim& left, const SymbolicDim& right) {
        add(Constraint::Relation::MultipleOf, left, right);
    }
    void requireBroadcast(const SymbolicShape& left, const SymbolicShape& right);
    /// Does nothing if `input` is absent or has another rank. An unknown dimension in `expected` matches any size.
    void requireShape(Index input, const SymbolicShape& expected);
    /// Requires the elements of `input` to be valid indices into axes of the sizes `lengths`, taken cyclically.
    void requireIndicesInRange(Index input, const SymbolicShape& lengths);

private:
    void add(Constraint::Relation relation, const SymbolicDim& left, const SymbolicDim& right);
};

struct ConstraintRule {
    /// Operator names, separated by spaces.
    std::string_view operators;
    void (*collect)(ConstraintContext&);
};

// Each function returns the rules of one source file.
std::vector<ConstraintRule> getTensorConstraintRules();
std::vector<ConstraintRule> getLayerConstraintRules();
std::vector<ConstraintRule> getAttentionConstraintRules();

}  // namespace opscope::shapes
