#pragma once

#include "core/runtime/plan.h"

namespace opscope {

struct StructureChange {
    enum class Kind : std::uint8_t { Added, Removed, Changed };

    Kind kind;
    /// The node labels; empty if there is no node, as for a changed input.
    std::string firstLabel;
    std::string secondLabel;
    std::vector<std::string> details;
    /// The node names.
    std::string firstName;
    std::string secondName;
};

struct StructureComparison {
    /// In the first model's node order, followed by the added nodes.
    std::vector<StructureChange> changes;
    Index unchangedCount = 0;
};

/// Pairs nodes by weights, neighbors and names, without running the models. Constant nodes count as weights, and
/// renaming alone is not a change. A Paddle model is converted to ONNX if the other model is ONNX.
StructureComparison compareStructure(const PlanPtr& first, const PlanPtr& second);

}  // namespace opscope
