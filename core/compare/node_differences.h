#pragma once

#include "core/graph/model.h"

namespace opscope {

/// A node and the label of its model, such as "A".
struct LabeledNode {
    const Model& model;
    NodeId id;
    std::string_view label;

    const Node& getNode() const { return model.nodes[id]; }
};

struct NodeDifference {
    enum class Kind : std::uint8_t { Operator, Attribute, FloatAttribute, Weight, Inputs };

    Kind kind;
    std::string text;
    /// The index of the differing input, for `Kind::Weight` and `Kind::Inputs`.
    std::size_t inputIndex = 0;
};

/// Compares operators, attributes and weights. Floats within the relative `tolerance` count as equal.
std::vector<NodeDifference> findNodeDifferences(const LabeledNode& first, const LabeledNode& second, double tolerance);

/// Returns a phrase such as "is 0.5 in A and 2 in B" or "is transposed"; empty if the tensors are equal.
std::string describeConstantDifference(const Tensor& first, const Tensor& second, std::string_view firstLabel,
                                       std::string_view secondLabel, double tolerance);

/// Returns the common accidental rearrangements of `weight`, each with a description such as "transposed".
std::vector<std::pair<std::string, Tensor>> listRearrangements(const Tensor& weight);

}  // namespace opscope
