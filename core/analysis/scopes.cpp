#include "core/analysis/scopes.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

constexpr std::size_t maxScopeDepth = 24;
constexpr std::size_t minNodesToPartition = 100;
constexpr std::size_t minBlockNodes = 3;
/// A tensor with more consumers, such as a mask, is ignored, as it would connect every block to the next.
constexpr std::size_t maxBlockFanOut = 5;

/// Returns nullopt if the node declares no scope. An empty scope is the top level.
std::optional<Scope> findDeclaredScope(const Model& model, NodeId id) {
    const Node& node = model.nodes[id];
    std::string path = node.scope;
    if (path.empty() || (path == "/" && node.domain == paddleDomain)) {
        // Paddle's node names contain no module path, except for the last step of every export.
        if (node.domain == paddleDomain) return std::nullopt;
        path = model.getNodeName(id);
        path.resize(path.rfind('/') + 1);
        if (path.empty()) return std::nullopt;
    }
    Scope scope;
    for (const std::string_view part : absl::StrSplit(path, '/', absl::SkipEmpty()))
        if (scope.size() < maxScopeDepth) scope.emplace_back(part);
    return scope;
}

void truncateToCommonPrefix(std::optional<Scope>& common, const Scope& scope) {
    if (!common) common = scope;
    common->erase(std::ranges::mismatch(*common, scope).in1, common->end());
}

class Adjacency {
public:
    Adjacency(const Model& model, const std::vector<NodeId>& nodes) : producers(nodes.size()), consumers(nodes.size()) {
        std::vector<int> positions(model.nodes.size(), -1);
        for (int position = 0; position < std::ssize(nodes); ++position) {
            for (const ValueId input : model.nodes[nodes[position]].getDependencies()) {
                const NodeId producer = model.values[input].producer;
                if (producer == noId || positions[producer] < 0) continue;
                producers[position].push_back(positions[producer]);
                consumers[positions[producer]].push_back(position);
            }
            positions[nodes[position]] = position;
        }
    }

    /// Indexed by position in `nodes`.
    std::vector<std::vector<int>> producers;
    std::vector<std::vector<int>> consumers;
};

/// A node inserted by an optimizer has no scope. It gets the innermost scope common to its producers and consumers.
void inferMissingScopes(std::vector<std::optional<Scope>>& scopes, const Adjacency& adjacency) {
    std::vector<std::optional<Scope>> upstream = scopes;
    std::vector<std::optional<Scope>> downstream = scopes;
    for (std::size_t position = 0; position < scopes.size(); ++position)
        for (const int producer : adjacency.producers[position])
            if (const std::optional<Scope>& producerScope = upstream[producer]; producerScope && !scopes[position])
                truncateToCommonPrefix(upstream[position], *producerScope);
    for (std::size_t position = scopes.size(); position-- > 0;) {
        if (scopes[position]) continue;
        for (const int consumer : adjacency.consumers[position])
            if (const std::optional<Scope>& consumerScope = downstream[consumer])
                truncateToCommonPrefix(downstream[position], *consumerScope);
        if (const std::optional<Scope>& downstreamScope = downstream[position])
            truncateToCommonPrefix(upstream[position], *downstreamScope);
        scopes[position] = downstream[position] ? upstream[position] : std::nullopt;
    }
}

/// Splits the graph into blocks, such as residual blocks, at the positions where only one node's output is live.
void assignBlockScopes(std::vector<std::optional<Scope>>& scopes, const Adjacency& adjacency,
                       const std::vector<bool>& isNonStatic) {
    std::vector<std::pair<std::size_t, std::size_t>> ranges;
    std::size_t start = 0;
    std::size_t lastConsumer = 0;
    bool wasSingleNode = false;
    for (std::size_t position = 0; position < scopes.size(); ++position) {
        if (!isNonStatic[position]) continue;
        if (lastConsumer <= position) {
            const bool isSingleNode =
                std::count(isNonStatic.begin() + start, isNonStatic.begin() + position + 1, true) == 1;
            if (isSingleNode && wasSingleNode)
                ranges.back().second = position + 1;
            else
                ranges.emplace_back(start, position + 1);
            wasSingleNode = isSingleNode;
            start = position + 1;
        }
        if (adjacency.consumers[position].size() > maxBlockFanOut) continue;
        for (const int consumer : adjacency.consumers[position])
            if (isNonStatic[consumer]) lastConsumer = std::max<std::size_t>(lastConsumer, consumer);
    }
    Index blockNumber = 0;
    for (const auto& [first, end] : ranges) {
        const Scope scope = end - first < minBlockNodes ? Scope{} : Scope{formatText("block {}", ++blockNumber)};
        for (std::size_t position = first; position < end; ++position)
            if (isNonStatic[position]) scopes[position] = scope;
    }
}

}  // namespace

std::vector<Scope> computeScopes(const Model& model, const std::vector<NodeId>& nodes,
                                 const std::vector<bool>& isStatic) {
    std::vector<std::optional<Scope>> scopes;
    std::vector<bool> isNonStatic;
    for (const NodeId id : nodes) {
        scopes.push_back(findDeclaredScope(model, id));
        isNonStatic.push_back(!isStatic[id]);
    }
    const auto isNamed = [](const std::optional<Scope>& scope) { return scope && !scope->empty(); };
    const bool hasFewNames = 10 * std::ranges::count_if(scopes, isNamed) < std::ssize(nodes);
    if (hasFewNames) std::ranges::fill(scopes, std::nullopt);
    if (std::ranges::count(scopes, std::optional<Scope>()) > 0) {
        const Adjacency adjacency(model, nodes);
        if (hasFewNames && nodes.size() >= minNodesToPartition) assignBlockScopes(scopes, adjacency, isNonStatic);
        inferMissingScopes(scopes, adjacency);
    }
    std::vector<Scope> result;
    result.reserve(scopes.size());
    for (std::optional<Scope>& scope : scopes) result.push_back(std::move(scope).value_or(Scope{}));
    return result;
}

}  // namespace opscope
