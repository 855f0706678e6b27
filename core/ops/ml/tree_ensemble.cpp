#include "kernels/misc/tree_ensemble.h"

#include <cmath>
#include <map>
#include <set>

#include "core/ops/ml/common.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/binary.h"

namespace opscope::ops {
namespace {

using namespace ml;
using kernels::TreeEnsemble;
using TreeEnsemblePtr = std::shared_ptr<const TreeEnsemble>;

/// Reads list attributes of equal length, with one entry per tree node or per leaf weight.
class ParallelAttributes {
public:
    ParallelAttributes(Attributes& attributes, const std::string& firstName)
        : attributes_(attributes), count_(attributes.getInts(firstName).size()) {}

    std::size_t size() const { return count_; }
    std::vector<Index> getInts(const std::string& name) const { return requireSize(attributes_.getInts(name), name); }
    std::vector<std::string> getStrings(const std::string& name) const {
        return requireSize(attributes_.getStrings(name), name);
    }
    std::vector<double> getDoubles(const std::string& name) const {
        return requireSize(kernels::toDoubles(readFloat64Attribute(attributes_, {name, name + "_as_tensor"})), name);
    }

private:
    template <typename T>
    std::vector<T> requireSize(std::vector<T> values, const std::string& name) const {
        if (values.size() != count_) fail("{} has {} entries, but must have {}", name, values.size(), count_);
        return values;
    }

    Attributes& attributes_;
    std::size_t count_;
};

/// Reads the node attributes that all three tree ensemble operators share.
std::vector<TreeEnsemble::Node> readSplitNodes(Attributes& attributes, const ParallelAttributes& nodeAttributes,
                                               const std::string& thresholdName) {
    // The hit rates are only hints for the memory layout of the trees.
    attributes.ignore("nodes_hitrates");
    attributes.ignore("nodes_hitrates_as_tensor");
    const std::vector<Index> featureIds = nodeAttributes.getInts("nodes_featureids");
    const std::vector<double> thresholds = nodeAttributes.getDoubles(thresholdName);
    std::vector<Index> missingIsTrue = attributes.getInts("nodes_missing_value_tracks_true");
    missingIsTrue.resize(nodeAttributes.size());
    std::vector<TreeEnsemble::Node> nodes;
    nodes.reserve(nodeAttributes.size());
    for (std::size_t index = 0; index < nodeAttributes.size(); ++index)
        nodes.push_back({.isTrueIfMissing = missingIsTrue[index] != 0,
                         .feature = featureIds[index],
                         .threshold = thresholds[index]});
    return nodes;
}

TreeEnsemble::NodeMode parseNodeMode(const std::string& name) {
    constexpr auto names = std::to_array<std::string_view>(
        {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"});
    const auto* match = std::ranges::find(names, name);
    if (match == names.end()) fail("nodes_modes has the unknown mode \"{}\"", name);
    return static_cast<TreeEnsemble::NodeMode>(match - names.begin());
}

/// Reads the legacy format, which identifies a node by a tree ID and a node ID. `leafPrefix` is "class" or "target".
TreeEnsemble readLegacyEnsemble(Attributes& attributes, const std::string& leafPrefix, Index targetCount) {
    const ParallelAttributes nodeAttributes(attributes, "nodes_nodeids");
    TreeEnsemble ensemble{.nodes = readSplitNodes(attributes, nodeAttributes, "nodes_values"),
                          .targetCount = targetCount};
    const std::vector<Index> treeIds = nodeAttributes.getInts("nodes_treeids");
    const std::vector<Index> nodeIds = nodeAttributes.getInts("nodes_nodeids");
    std::map<std::pair<Index, Index>, Index> indexById;
    std::set<Index> seenTrees;
    for (Index index = 0; index < std::ssize(treeIds); ++index) {
        indexById[{treeIds[index], nodeIds[index]}] = index;
        if (seenTrees.insert(treeIds[index]).second) ensemble.roots.push_back(index);
    }
    const auto findNodeIndex = [&](Index treeId, Index nodeId) {
        const auto match = indexById.find({treeId, nodeId});
        if (match == indexById.end()) fail("tree {} has no node {}", treeId, nodeId);
        return match->second;
    };

    const std::vector<std::string> modes = nodeAttributes.getStrings("nodes_modes");
    const std::vector<Index> falseNodeIds = nodeAttributes.getInts("nodes_falsenodeids");
    const std::vector<Index> trueNodeIds = nodeAttributes.getInts("nodes_truenodeids");
    for (std::size_t index = 0; index < nodeAttributes.size(); ++index) {
        TreeEnsemble::Node& node = ensemble.nodes[index];
        node.mode = parseNodeMode(modes[index]);
        if (node.mode != TreeEnsemble::NodeMode::Leaf)
            node.children = {findNodeIndex(treeIds[index], falseNodeIds[index]),
                             findNodeIndex(treeIds[index], trueNodeIds[index])};
    }
    const ParallelAttributes leafAttributes(attributes, leafPrefix + "_ids");
    const std::vector<Index> leafTreeIds = leafAttributes.getInts(leafPrefix + "_treeids");
    const std::vector<Index> leafNodeIds = leafAttributes.getInts(leafPrefix + "_nodeids");
    const std::vector<Index> targets = leafAttributes.getInts(leafPrefix + "_ids");
    const std::vector<double> weights = leafAttributes.getDoubles(leafPrefix + "_weights");
    for (std::size_t index = 0; index < leafAttributes.size(); ++index)
        ensemble.nodes[findNodeIndex(leafTreeIds[index], leafNodeIds[index])].leafWeights.push_back(
            {targets[index], weights[index]});
    return ensemble;
}

Tensor addBaseValues(const Tensor& scores, const Tensor& baseValues) {
    return baseValues.size() == 0 ? scores : scores + baseValues.broadcastTo(scores.shape());
}

OpKernel prepareTreeRegressor(Attributes& attributes) {
    const auto ensemble =
        std::make_shared<TreeEnsemble>(readLegacyEnsemble(attributes, "target", attributes.getInt("n_targets", 1)));
    using enum TreeEnsemble::Aggregate;
    ensemble->aggregate = std::array{
        Sum, Mean, Min, Max}[attributes.getEnum<int>("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
    return [ensemble, baseValues = readFloat64Attribute(attributes, {"base_values", "base_values_as_tensor"}),
            transform = readPostTransform(attributes)](OpContext& context) {
        return kernels::cast(
            applyPostTransform(addBaseValues(ensemble->computeScores(readSamples(context)), baseValues), transform),
            ElementType::Float32);
    };
}

OpKernel prepareTreeClassifier(Attributes& attributes) {
    const Tensor labels = readLabels(attributes);
    const TreeEnsemblePtr ensemble =
        std::make_shared<TreeEnsemble>(readLegacyEnsemble(attributes, "class", labels.size()));
    const Tensor baseValues = readFloat64Attribute(attributes, {"base_values", "base_values_as_tensor"});
    const PostTransform transform = readPostTransform(attributes);
    std::set<Index> scoredClasses;
    bool hasNegativeWeight = false;
    for (const TreeEnsemble::Node& node : ensemble->nodes) {
        for (const TreeEnsemble::LeafWeight& leafWeight : node.leafWeights) {
            scoredClasses.insert(leafWeight.target);
            hasNegativeWeight = hasNegativeWeight || leafWeight.weight < 0;
        }
    }
    // Exporters give a binary model one score, for the positive class: a probability, or else a margin.
    const bool hasOneScore = labels.size() == 2 && scoredClasses.size() == 1;
    const bool isProbability = !hasNegativeWeight && transform != PostTransform::Logistic;
    return [=](OpContext& context) {
        Tensor scores = addBaseValues(ensemble->computeScores(readSamples(context)), baseValues);
        // Round to float32: a tied vote of float32 weights such as 1/14 differs from 0.5 by less than float32
        // precision.
        if (hasOneScore && isProbability)
            scores = kernels::cast(kernels::cast(scores, ElementType::Float32), scores.type());
        if (hasOneScore)
            scores = expandBinaryScores(scores.slice(1, *scoredClasses.begin() == 0 ? 0 : 1, 1), isProbability);
        setClassifierOutputs(context, labels, scores, scores, transform);
    };
}

OpKernel prepareTreeEnsemble(Attributes& attributes) {
    const ParallelAttributes nodeAttributes(attributes, "nodes_featureids");
    const auto ensemble =
        std::make_shared<TreeEnsemble>(readSplitNodes(attributes, nodeAttributes, "nodes_splits"),
                                       attributes.getInts("tree_roots"), attributes.require<Index>("n_targets"));
    const auto readEnumCode = [&](const char* name, Index defaultValue, Index maxCode) {
        const Index code = attributes.getInt(name, defaultValue);
        if (code < 0 || code > maxCode) fail("{} is {}, but must be from 0 to {}", name, code, maxCode);
        return code;
    };
    ensemble->aggregate = static_cast<TreeEnsemble::Aggregate>(readEnumCode("aggregate_function", 1, 3));
    const auto transform = static_cast<PostTransform>(readEnumCode("post_transform", 0, 4));

    // The leaf nodes are stored after the branch nodes. Each BRANCH_MEMBER node consumes the next NaN-terminated list
    // in membership_values.
    const auto branchCount = static_cast<Index>(nodeAttributes.size());
    for (const int childIndex : {0, 1}) {
        const std::string prefix = childIndex == 0 ? "nodes_false" : "nodes_true";
        const std::vector<Index> children = nodeAttributes.getInts(prefix + "nodeids");
        const std::vector<Index> areLeaves = nodeAttributes.getInts(prefix + "leafs");
        for (Index index = 0; index < branchCount; ++index)
            ensemble->nodes[index].children[childIndex] =
                kernels::scalar::add(children[index], areLeaves[index] != 0 ? branchCount : 0);
    }
    const std::vector<double> modes = nodeAttributes.getDoubles("nodes_modes");
    const std::vector<double> members = kernels::toDoubles(readFloat64Attribute(attributes, {"membership_values"}));
    auto member = members.begin();
    for (Index index = 0; index < branchCount; ++index) {
        if (!(modes[index] >= 0 && modes[index] <= 6))
            fail("nodes_modes[{}] is {}, but must be from 0 to 6", index, modes[index]);
        TreeEnsemble::Node& node = ensemble->nodes[index];
        node.mode = static_cast<TreeEnsemble::NodeMode>(modes[index]);
        if (node.mode != TreeEnsemble::NodeMode::Member) continue;
        const auto end = std::find_if(member, members.end(), [](double value) { return std::isnan(value); });
        node.members.assign(member, end);
        member = end == members.end() ? end : end + 1;
    }
    const ParallelAttributes leafAttributes(attributes, "leaf_targetids");
    const std::vector<Index> targets = leafAttributes.getInts("leaf_targetids");
    const std::vector<double> weights = leafAttributes.getDoubles("leaf_weights");
    for (std::size_t index = 0; index < leafAttributes.size(); ++index)
        ensemble->nodes.push_back({.leafWeights = {{targets[index], weights[index]}}});
    return [=](OpContext& context) {
        return kernels::cast(applyPostTransform(ensemble->computeScores(readSamples(context)), transform),
                             context.getInput(0).type());
    };
}

}  // namespace

OperatorDefs getMlTreeOperators() {
    return {
        {"ai.onnx.ml.TreeEnsemble", 5, 1, Category::Other, AcceptsStrides, prepareTreeEnsemble},
        {"ai.onnx.ml.TreeEnsembleClassifier", 1, 1, Category::Other, AcceptsStrides, prepareTreeClassifier},
        {"ai.onnx.ml.TreeEnsembleRegressor", 1, 1, Category::Other, AcceptsStrides, prepareTreeRegressor},
    };
}

}  // namespace opscope::ops
