#include <ranges>
// An expanded module is laid out as a separate graph, with a port in its first or last layer for each tensor that
// crosses the module boundary. The parent then treats the module as one box and routes edges to those ports. Layout is
// computed top to bottom, and transposed at the end for a horizontal scene.

#include <unordered_map>

#include "views/common/text.h"
#include "views/graph/node_style.h"
#include "views/graph/scene.h"

namespace opscope::views {
namespace {

/// Marks a hyperedge endpoint as a port.
constexpr int portIndex = -1;
constexpr double portWidth = 2;
constexpr double labelMargin = 5;
constexpr double itemGap = 28;
constexpr std::size_t maxSegmentsToAvoid = 24;

/// The top level of the scene, or the contents of an expanded module.
struct Level {
    struct Hyperedge {
        ValueId value;
        /// An index into the level's items, or `portIndex`.
        int source;
        std::vector<int> targets;
    };

    /// The expanded module's item; -1 for the top level.
    int moduleItem = -1;
    int parent = -1;
    std::vector<int> items;
    std::vector<Hyperedge> hyperedges;
    std::unordered_map<ValueId, int> hyperedgeByValue;

    // Coordinates are relative to the level's top-left corner.
    std::vector<QPointF> corners;
    std::vector<SceneSegment> segments;
    std::vector<EdgeLabel> labels;
    std::unordered_map<ValueId, QPointF> ports;
    QSizeF size;

    QPointF origin;
};

layout::Point translatePoint(layout::Point point, QPointF offset) {
    return {point.x + offset.x(), point.y + offset.y()};
}

void translateSegment(layout::EdgeSegment& segment, QPointF offset) {
    segment.start = translatePoint(segment.start, offset);
    segment.end = translatePoint(segment.end, offset);
    segment.bendTop += offset.y();
    segment.bendBottom += offset.y();
}

bool intersectsBox(const layout::EdgeSegment& segment, const QRectF& box) {
    const auto [left, right] = std::minmax({segment.interpolateX(box.top()), segment.interpolateX(box.bottom())});
    return left < box.right() && right > box.left();
}

/// Keyed by the top coordinate of each gap between layers.
using SegmentsByGap = std::map<double, std::vector<const layout::EdgeSegment*>>;

/// Groups the segments that bend in each gap and, within a work limit, the segments that pass through the gap.
SegmentsByGap groupSegmentsByGap(const std::vector<SceneSegment>& segments) {
    SegmentsByGap segmentsByGap;
    for (const SceneSegment& segment : segments) segmentsByGap[segment.geometry.bendTop].push_back(&segment.geometry);
    auto budget = static_cast<Index>(maxSegmentsToAvoid * segments.size());
    for (const SceneSegment& segment : segments)
        for (auto gap = segmentsByGap.upper_bound(segment.geometry.bendTop);
             gap != segmentsByGap.end() && gap->first < segment.geometry.end.y && budget-- > 0; ++gap)
            gap->second.push_back(&segment.geometry);
    return segmentsByGap;
}

class SceneLayouter {
public:
    SceneLayouter(SceneData& sceneData, const Document& document, const SceneStyle& style, const TextMetrics& metrics)
        : sceneData_(sceneData),
          document_(document),
          metrics_(metrics),
          isHorizontal_(style.isHorizontal),
          levelByItem_(sceneData.items.size()),
          indexInLevel_(sceneData.items.size()),
          childLevel_(sceneData.items.size(), -1),
          labelWidths_(document.getAnalysis().types.size(), -1) {}

    void run(const ModuleTree& moduleTree) {
        assignLevels(moduleTree);
        for (const Edge& edge : sceneData_.edges) routeEdge(edge);
        for (Level& level : levels_ | std::views::reverse) layOutLevel(level);
        for (Level& level : levels_) placeLevel(level);
        sceneData_.size = orient(levels_[0].size);
    }

private:
    QSizeF orient(QSizeF size) const { return isHorizontal_ ? size.transposed() : size; }
    QPointF orient(QPointF point) const { return isHorizontal_ ? point.transposed() : point; }

    void assignLevels(const ModuleTree& moduleTree) {
        levels_.emplace_back();
        for (int index = 0; index < std::ssize(sceneData_.items); ++index) {
            const NodeItem& item = sceneData_.items[index];
            const int module = item.isModule()                     ? moduleTree.getModules()[item.moduleIndex].parent
                               : item.kind == NodeItem::Kind::Node ? moduleTree.getModuleIndex(item.target.node)
                                                                   : 0;
            const int parentItem = sceneData_.itemByModule[module];
            levelByItem_[index] = parentItem < 0 ? 0 : childLevel_[parentItem];
            indexInLevel_[index] = static_cast<int>(levels_[levelByItem_[index]].items.size());
            levels_[levelByItem_[index]].items.push_back(index);
            if (item.kind != NodeItem::Kind::ExpandedModule) continue;
            childLevel_[index] = static_cast<int>(levels_.size());
            levels_.push_back({.moduleItem = index, .parent = levelByItem_[index]});
        }
    }

    void addConnection(int level, ValueId value, int source, int target) {
        Level& targetLevel = levels_[level];
        const auto [entry, isNew] = targetLevel.hyperedgeByValue.try_emplace(value, targetLevel.hyperedges.size());
        if (isNew) targetLevel.hyperedges.push_back({value, source});
        std::vector<int>& targets = targetLevel.hyperedges[entry->second].targets;
        if (targets.empty() || targets.back() != target) targets.push_back(target);
    }

    /// Ascends from both endpoints to their common level. A level's index is greater than its parent's.
    void routeEdge(const Edge& edge) {
        int source = edge.source;
        int target = edge.target;
        while (levelByItem_[source] != levelByItem_[target]) {
            if (levelByItem_[source] > levelByItem_[target]) {
                addConnection(levelByItem_[source], edge.value, indexInLevel_[source], portIndex);
                source = levels_[levelByItem_[source]].moduleItem;
            } else {
                addConnection(levelByItem_[target], edge.value, portIndex, indexInLevel_[target]);
                target = levels_[levelByItem_[target]].moduleItem;
            }
        }
        addConnection(levelByItem_[source], edge.value, indexInLevel_[source], indexInLevel_[target]);
    }

    double getLabelWidth(ValueId value) {
        if (labelWidths_[value] < 0)
            labelWidths_[value] =
                std::min(metrics_.measureWidth(formatShortType(document_.getAnalysis().types[value]), TextStyle::Row),
                         node_style::maxTextWidth);
        return labelWidths_[value];
    }

    layout::Graph makeLayoutGraph(const Level& level) {
        layout::Graph graph;
        graph.entryCount = static_cast<int>(std::ranges::count(level.hyperedges, portIndex, &Level::Hyperedge::source));
        graph.boxes.assign(graph.entryCount, {portWidth, 0});
        graph.gaps.assign(graph.entryCount, isHorizontal_ ? itemGap : node_style::frameHeaderHeight + labelMargin);
        for (const int item : level.items) {
            const QSizeF size =
                childLevel_[item] < 0 ? orient(sceneData_.items[item].bounds.size()) : levels_[childLevel_[item]].size;
            graph.boxes.push_back({size.width(), size.height()});
            graph.gaps.push_back(itemGap);
        }
        int nextEntry = 0;
        for (const Level::Hyperedge& hyperedge : level.hyperedges) {
            layout::Hyperedge& layoutEdge = graph.hyperedges.emplace_back(
                hyperedge.source == portIndex ? nextEntry++ : graph.entryCount + hyperedge.source);
            for (const int target : hyperedge.targets)
                if (target != portIndex) layoutEdge.targets.push_back(graph.entryCount + target);
            const auto addPort = [&](int end) {
                if (end == portIndex || childLevel_[level.items[end]] < 0) return;
                Level& child = levels_[childLevel_[level.items[end]]];
                graph.ports[{std::ssize(graph.hyperedges) - 1, graph.entryCount + end}] =
                    child.ports[hyperedge.value].x() / child.size.width() - 0.5;
            };
            addPort(hyperedge.source);
            std::ranges::for_each(hyperedge.targets, addPort);
            if (isHorizontal_ && hyperedge.source != portIndex)
                graph.gaps[layoutEdge.source] =
                    std::max(graph.gaps[layoutEdge.source], getLabelWidth(hyperedge.value) + 3 * labelMargin);
            if (layoutEdge.targets.size() == hyperedge.targets.size()) continue;
            layoutEdge.targets.push_back(static_cast<int>(graph.boxes.size()));
            graph.boxes.push_back({portWidth, 0});
            graph.gaps.push_back(0);
            ++graph.exitCount;
        }
        return graph;
    }

    void layOutLevel(Level& level) {
        const layout::Graph graph = makeLayoutGraph(level);
        const layout::Layout result = layout::computeLayout(graph);
        const auto getCorner = [&](int box) { return QPointF(result.corners[box].x, result.corners[box].y); };
        const auto findItem = [&](int box) {
            return box >= graph.entryCount && box - graph.entryCount < std::ssize(level.items)
                       ? level.items[box - graph.entryCount]
                       : -1;
        };
        for (int index = 0; index < std::ssize(level.items); ++index)
            level.corners.push_back(getCorner(graph.entryCount + index));
        for (layout::EdgeSegment segment : result.edgeSegments) {
            const ValueId value = level.hyperedges[segment.hyperedge].value;
            const auto attachEndpoint = [&](int box, layout::Point& end) {
                if (findItem(box) < 0)
                    level.ports[value] = {end.x, end.y};
                else if (const int child = childLevel_[findItem(box)]; child >= 0)
                    end = translatePoint(result.corners[box], levels_[child].ports[value]);
            };
            if (segment.startsAtSource) attachEndpoint(graph.hyperedges[segment.hyperedge].source, segment.start);
            if (segment.target >= 0) attachEndpoint(segment.target, segment.end);
            level.segments.push_back(
                {segment, value, findItem(segment.target) >= 0 && childLevel_[findItem(segment.target)] < 0});
        }
        addLabels(level);
        addFramePadding(level, graph, QRectF(0, 0, result.size.width, result.size.height));
    }

    /// Returns the candidate positions for the label of `segment`, best first.
    std::array<EdgeLabel, 4> getLabelCandidates(const SceneSegment& segment) {
        const layout::EdgeSegment& geometry = segment.geometry;
        const double width = getLabelWidth(segment.value);
        std::array<EdgeLabel, 4> candidates;
        for (int index = 0; index < 4; ++index) {
            const bool isNearStart = index % 2 == 0;
            const bool isOnPositiveSide = (index < 2) != isHorizontal_;
            const double x = isNearStart ? geometry.start.x : geometry.end.x;
            const double length = isHorizontal_ ? width : node_style::labelHeight;
            const double breadth = isHorizontal_ ? node_style::labelHeight : width;
            const double margin = isHorizontal_ ? 2 : labelMargin;
            candidates[index] = {segment.value,
                                 {isOnPositiveSide ? x + margin : x - margin - breadth,
                                  isNearStart ? geometry.bendTop + (isHorizontal_ ? labelMargin : 3)
                                              : geometry.bendBottom - length - (isHorizontal_ ? 8 : 2),
                                  breadth, length},
                                 isOnPositiveSide || isHorizontal_ ? Qt::AlignLeft : Qt::AlignRight};
        }
        return candidates;
    }

    /// Adds one label per tensor, near the source if space permits, otherwise on a later segment of the edge.
    void addLabels(Level& level) {
        std::unordered_map<double, std::vector<QRectF>> occupiedByGap;
        SegmentsByGap segmentsByGap = groupSegmentsByGap(level.segments);
        std::vector<bool> isLabeled(level.hyperedges.size());
        const auto placeLabel = [&](const SceneSegment& segment) {
            std::vector<QRectF>& occupied = occupiedByGap[segment.geometry.bendTop];
            std::array<EdgeLabel, 4> candidates = getLabelCandidates(segment);
            if (const auto& gapSegments = segmentsByGap[segment.geometry.bendTop];
                gapSegments.size() <= maxSegmentsToAvoid)
                std::ranges::stable_sort(candidates, {}, [&](const EdgeLabel& candidate) {
                    return std::ranges::count_if(gapSegments, [&](const layout::EdgeSegment* gapSegment) {
                        return intersectsBox(*gapSegment, candidate.bounds);
                    });
                });
            for (const EdgeLabel& candidate : candidates) {
                if (candidate.bounds.top() < segment.geometry.bendTop ||
                    segment.geometry.bendBottom - segment.geometry.bendTop < itemGap)
                    return;
                if (std::ranges::any_of(occupied, [&](const QRectF& occupiedBounds) {
                        return occupiedBounds.intersects(candidate.bounds);
                    }))
                    continue;
                occupied.push_back(candidate.bounds.adjusted(-labelMargin, 0, labelMargin, 0));
                level.labels.push_back(candidate);
                isLabeled[segment.geometry.hyperedge] = true;
                return;
            }
        };
        // Without a limit, label placement is quadratic in a layer with thousands of edges, too many to read anyway.
        constexpr std::size_t maxLabelsPerGap = 500;
        const auto needsLabel = [&](const SceneSegment& segment) {
            return !isLabeled[segment.geometry.hyperedge] &&
                   level.hyperedges[segment.geometry.hyperedge].source != portIndex &&
                   occupiedByGap[segment.geometry.bendTop].size() < maxLabelsPerGap;
        };
        for (const bool isAtSource : {true, false})
            for (const SceneSegment& segment : level.segments)
                if (segment.geometry.startsAtSource == isAtSource && needsLabel(segment)) placeLabel(segment);
    }

    /// Adds padding around the contents of `level` for its labels and its module header.
    void addFramePadding(Level& level, const layout::Graph& graph, QRectF extent) {
        for (const EdgeLabel& label : level.labels) extent |= label.bounds;
        if (level.moduleItem >= 0) {
            const double topPadding = graph.entryCount > 0 ? 0
                                      : isHorizontal_      ? node_style::framePadding
                                                           : node_style::frameHeaderHeight;
            extent.adjust(isHorizontal_ ? -node_style::frameHeaderHeight : -node_style::framePadding, -topPadding,
                          node_style::framePadding, graph.exitCount > 0 ? 0 : node_style::framePadding);
            const QSizeF header = orient(sceneData_.items[level.moduleItem].bounds.size());
            extent.setHeight(std::max(extent.height(), header.height()));
            // The header is left-aligned, so a narrow frame grows leftward, away from the incoming edges.
            extent.setLeft(std::min(extent.left(), extent.right() - header.width()));
        }
        const QPointF offset = -extent.topLeft();
        for (QPointF& corner : level.corners) corner += offset;
        for (SceneSegment& segment : level.segments) translateSegment(segment.geometry, offset);
        for (EdgeLabel& label : level.labels) label.bounds.translate(offset);
        for (auto& [value, point] : level.ports) point += offset;
        level.size = extent.size();
    }

    void placeLevel(Level& level) {
        for (std::size_t index = 0; index < level.items.size(); ++index) {
            QRectF& bounds = sceneData_.items[level.items[index]].bounds;
            bounds.moveTopLeft(orient(level.origin + level.corners[index]));
            if (const int child = childLevel_[level.items[index]]; child >= 0) {
                levels_[child].origin = level.origin + level.corners[index];
                bounds.setSize(orient(levels_[child].size));
            }
        }
        for (SceneSegment& segment : level.segments) {
            translateSegment(segment.geometry, level.origin);
            sceneData_.segments.push_back(segment);
        }
        for (const EdgeLabel& label : level.labels)
            sceneData_.labels.push_back({label.value,
                                         {orient(label.bounds.topLeft() + level.origin), orient(label.bounds.size())},
                                         label.alignment});
    }

    SceneData& sceneData_;
    const Document& document_;
    const TextMetrics& metrics_;
    bool isHorizontal_;
    std::vector<Level> levels_;
    // The next three vectors are indexed by item.
    std::vector<int> levelByItem_;
    std::vector<int> indexInLevel_;
    /// -1 unless the item is an expanded module.
    std::vector<int> childLevel_;
    std::vector<double> labelWidths_;
};

}  // namespace

void layOutItems(SceneData& sceneData, const Document& document, const ModuleTree& moduleTree, const SceneStyle& style,
                 const TextMetrics& metrics) {
    SceneLayouter(sceneData, document, style, metrics).run(moduleTree);
}

}  // namespace opscope::views
