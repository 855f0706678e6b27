#pragma once

#include "core/shapes/inference_context.h"

namespace opscope {

/// Valid elements for an operand that arbitrary numbers would break, such as a list of axes or a target shape.
struct OperandValues {
    SymbolicShape elements;
    /// The operand's role, such as "the axes".
    std::string role;
};

/// Returns `count` valid elements for the node's input at index `input`, or nullopt if the operator has no special
/// requirements.
std::optional<OperandValues> findOperandValues(shapes::InferenceContext& context, Index input, Index count);

/// Returns the operators for which `findOperandValues` has a rule.
std::vector<std::string_view> listOperandRuleOperators();

}  // namespace opscope
