#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Decision trees whose leaves contribute weights to the scores of targets.
struct TreeEnsemble {
    /// Numbered as in ONNX's TreeEnsemble.
    enum class NodeMode : std::uint8_t { LessOrEqual, Less, GreaterOrEqual, Greater, Equal, NotEqual, Member, Leaf };
    enum class Aggregate : std::uint8_t { Mean, Sum, Min, Max };

    struct LeafWeight {
        Index target;
        double weight;
    };

    struct Node {
        NodeMode mode = NodeMode::Leaf;
        bool isTrueIfMissing = false;
        Index feature = 0;
        double threshold = 0;
        /// The node indices of the false branch and the true branch.
        std::array<Index, 2> children{};
        std::vector<double> members;
        std::vector<LeafWeight> leafWeights;
    };

    std::vector<Node> nodes;
    std::vector<Index> roots;
    Index targetCount = 0;
    Aggregate aggregate = Aggregate::Sum;

    /// Maps contiguous float64 `samples`, [samples, features], to [samples, targets]. Throws if an index is out of
    /// range.
    Tensor computeScores(const Tensor& samples) const;
};

}  // namespace opscope::kernels
