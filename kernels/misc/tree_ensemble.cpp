#include "kernels/misc/tree_ensemble.h"

#include <cmath>

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/movement/gather.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

bool evaluateSplit(const TreeEnsemble::Node& node, double value) {
    if (node.isTrueIfMissing && std::isnan(value)) return true;
    switch (node.mode) {
        case TreeEnsemble::NodeMode::LessOrEqual: return value <= node.threshold;
        case TreeEnsemble::NodeMode::Less: return value < node.threshold;
        case TreeEnsemble::NodeMode::GreaterOrEqual: return value >= node.threshold;
        case TreeEnsemble::NodeMode::Greater: return value > node.threshold;
        case TreeEnsemble::NodeMode::Equal: return value == node.threshold;
        case TreeEnsemble::NodeMode::NotEqual: return value != node.threshold;
        default: return std::ranges::find(node.members, value) != node.members.end();
    }
}

const TreeEnsemble::Node& findLeaf(const std::vector<TreeEnsemble::Node>& nodes, Index nodeIndex,
                                   std::span<const double> sample) {
    for (std::size_t depth = 0; depth <= nodes.size(); ++depth) {
        const TreeEnsemble::Node& node = nodes[resolveIndex(nodeIndex, std::ssize(nodes))];
        if (node.mode == TreeEnsemble::NodeMode::Leaf) return node;
        nodeIndex = node.children[evaluateSplit(node, sample[resolveIndex(node.feature, std::ssize(sample))]) ? 1 : 0];
    }
    fail("a tree contains a cycle through node index {}", nodeIndex);
}

}  // namespace

Tensor TreeEnsemble::computeScores(const Tensor& samples) const {
    Tensor result = makeCopy(Tensor::scalar(0.0), {samples.shape()[0], targetCount});
    const Index featureCount = samples.shape()[1];
    const double treeWeight = aggregate == Aggregate::Mean ? 1 / static_cast<double>(roots.size()) : 1;
    parallelFor(samples.shape()[0], 64 * std::ssize(roots), [&](Index begin, Index end) {
        for (Index sample = begin; sample < end; ++sample) {
            std::vector<bool> hasScore(targetCount);
            for (const Index root : roots) {
                for (const LeafWeight& leafWeight :
                     findLeaf(nodes, root, std::span(samples.data<double>() + sample * featureCount, featureCount))
                         .leafWeights) {
                    const Index target = resolveIndex(leafWeight.target, targetCount);
                    double& score = result.data<double>()[sample * targetCount + target];
                    if (aggregate == Aggregate::Mean || aggregate == Aggregate::Sum)
                        score += leafWeight.weight * treeWeight;
                    else if (!hasScore[target] || (leafWeight.weight > score) == (aggregate == Aggregate::Max))
                        score = leafWeight.weight;
                    hasScore[target] = true;
                }
            }
        }
    });
    return result;
}

}  // namespace opscope::kernels
