#pragma once

#include "core/analysis/costs.h"
#include "core/inputs/inputs.h"

namespace opscope {

/// A model's operator counts and the cost of one run, computed without running the model.
struct Summary {
    /// Most frequent first.
    std::vector<std::pair<std::string, Index>> operatorCounts;
    /// The input types that the costs were computed for.
    std::map<ValueId, ValueType> inputTypes;
    /// Indexed by NodeId.
    std::vector<Cost> nodeCosts;
    Cost cost;
};

/// `declaredTypes`, if not null, is the result of `inferTypes` for the declared input types.
Summary summarizeModel(const Plan& plan, const InputRequest& request = {},
                       const std::vector<ValueType>* declaredTypes = nullptr);

/// Returns the main fields as human-readable name and value pairs.
std::vector<std::pair<std::string, std::string>> formatSummaryFields(const Model& model, const Summary& summary);

}  // namespace opscope
