#pragma once

#include "core/layout/layout.h"
#include "views/graph/node_item.h"
#include "views/graph/spatial_index.h"

namespace opscope::views {

/// A segment of an edge, in vertical-layout coordinates.
struct SceneSegment {
    layout::EdgeSegment geometry;
    ValueId value = noId;
    bool hasArrow = false;
};

struct EdgeLabel {
    ValueId value = noId;
    QRectF bounds;
    /// The side of `bounds` that stays fixed when a run changes the text.
    Qt::Alignment alignment = Qt::AlignLeft;
};

/// Connects two items, identified by index.
struct Edge {
    int source;
    int target;
    ValueId value;
};

/// The items, edges and geometry of a scene.
struct SceneData {
    /// In execution order. An expanded module precedes its members.
    std::vector<NodeItem> items;
    std::vector<Edge> edges;
    std::vector<SceneSegment> segments;
    std::vector<EdgeLabel> labels;
    QSizeF size;
    /// Indexed by NodeId: the index of the node's item or of the enclosing collapsed module's item, or -1.
    std::vector<int> itemByNode;
    /// Indexed by module index; -1 for a module that is not drawn.
    std::vector<int> itemByModule;
};

/// Creates the items and the edges between them. The items have sizes but no positions yet.
SceneData buildItems(const Document& document, const ModuleTree& moduleTree, const SceneOptions& options,
                     const TextMetrics& metrics);
/// Lays out each expanded module separately, as one box in its parent, and adds the edge segments and labels.
void layOutItems(SceneData& sceneData, const Document& document, const ModuleTree& moduleTree, const SceneStyle& style,
                 const TextMetrics& metrics);

/// The laid-out drawing of one graph. Built on a worker thread and immutable afterward.
class Scene {
public:
    /// Reuses `moduleTree` if it belongs to `options.graph`.
    Scene(DocumentPtr document, SceneOptions options, const TextMetrics& metrics,
          std::shared_ptr<const ModuleTree> moduleTree = nullptr);

    const Document& getDocument() const { return *document_; }
    const DocumentPtr& getSharedDocument() const { return document_; }
    const ModuleTree& getModuleTree() const { return *moduleTree_; }
    const std::shared_ptr<const ModuleTree>& getSharedModuleTree() const { return moduleTree_; }
    /// Returns the options with `expandedModules` resolved.
    const SceneOptions& getOptions() const { return options_; }
    const std::vector<Cost>& getCosts() const {
        return options_.costs ? *options_.costs : document_->getAnalysis().summary.nodeCosts;
    }
    bool isHorizontal() const { return options_.style.isHorizontal; }
    const TextMetrics& getMetrics() const { return metrics_; }

    QSizeF getSize() const { return sceneData_.size; }
    const std::vector<NodeItem>& getItems() const { return sceneData_.items; }
    const std::vector<Edge>& getEdges() const { return sceneData_.edges; }
    const std::vector<SceneSegment>& getSegments() const { return sceneData_.segments; }
    const std::vector<EdgeLabel>& getLabels() const { return sceneData_.labels; }
    /// Converts `point` from vertical-layout coordinates to scene coordinates, or the reverse.
    QPointF orient(QPointF point) const { return isHorizontal() ? point.transposed() : point; }

    std::vector<int> queryItems(const QRectF& area) const { return itemIndex_.findIntersecting(area); }
    std::vector<int> querySegments(const QRectF& area) const { return segmentIndex_.findIntersecting(area); }
    std::vector<int> queryLabels(const QRectF& area) const { return labelIndex_.findIntersecting(area); }

    // The next four functions return an item index, or -1.
    /// For an expanded module, only the header is hit-tested.
    int hitTestItem(QPointF point) const;
    /// Finds the item for `selection`. A hidden node maps to the enclosing module or node, and a constant maps to its
    /// consumer.
    int findItem(const Selection& selection) const;
    /// Finds the nearest producer of `item` if `isUpstream`, otherwise the nearest consumer.
    int findConnectedItem(int item, bool isUpstream) const;
    /// Finds the neighbor of `item` perpendicular to the flow direction.
    int findAdjacentItem(int item, bool isBackward) const;

    /// Returns the tensor whose edge passes within `tolerance` of `point`, or `noId`.
    ValueId hitTestValue(QPointF point, double tolerance) const;
    /// Returns whether `node` is drawn as an item or as a row of an item.
    bool isNodeVisible(NodeId node) const;

private:
    DocumentPtr document_;
    SceneOptions options_;
    const TextMetrics& metrics_;
    std::shared_ptr<const ModuleTree> moduleTree_;
    SceneData sceneData_;
    SpatialIndex itemIndex_;
    SpatialIndex segmentIndex_;
    SpatialIndex labelIndex_;
};

using ScenePtr = std::shared_ptr<const Scene>;

}  // namespace opscope::views
