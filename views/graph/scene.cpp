#include "views/graph/scene.h"

#include <cmath>

#include "core/graph/graph_queries.h"
#include "views/graph/node_style.h"

namespace opscope::views {
namespace {

template <typename Item, typename GetBounds>
SpatialIndex buildSpatialIndex(const std::vector<Item>& items, bool isHorizontal, GetBounds getBounds) {
    std::vector<QRectF> bounds;
    bounds.reserve(items.size());
    for (const Item& item : items) bounds.push_back(std::invoke(getBounds, item));
    return {std::move(bounds), isHorizontal};
}

NodeId resolveConstantConsumer(const Model& model, NodeId node) {
    return isConstantNode(model, model.nodes[node]) ? model.values[model.nodes[node].outputs[0]].consumers.front()
                                                    : node;
}

}  // namespace

Scene::Scene(DocumentPtr document, SceneOptions options, const TextMetrics& metrics,
             std::shared_ptr<const ModuleTree> moduleTree)
    : document_(std::move(document)),
      options_(std::move(options)),
      metrics_(metrics),
      moduleTree_(std::move(moduleTree)) {
    const Model& model = document_->getModel();
    if (!moduleTree_ || moduleTree_->getGraph() != options_.graph)
        moduleTree_ = std::make_shared<const ModuleTree>(model, options_.graph, getCosts());
    std::set<std::string> expanded =
        options_.expandedModules ? std::move(*options_.expandedModules) : moduleTree_->computeDefaultExpandedPaths();
    if (options_.revealedNode != noId)
        for (int moduleIndex = moduleTree_->getModuleIndex(resolveConstantConsumer(model, options_.revealedNode));
             moduleIndex > 0; moduleIndex = moduleTree_->getModules()[moduleIndex].parent)
            expanded.insert(moduleTree_->getModules()[moduleIndex].path);
    options_.expandedModules = std::move(expanded);

    sceneData_ = buildItems(*document_, *moduleTree_, options_, metrics);
    options_.revealedNode = noId;
    layOutItems(sceneData_, *document_, *moduleTree_, options_.style, metrics);
    itemIndex_ = buildSpatialIndex(sceneData_.items, isHorizontal(), &NodeItem::bounds);
    labelIndex_ = buildSpatialIndex(sceneData_.labels, isHorizontal(), &EdgeLabel::bounds);
    segmentIndex_ = buildSpatialIndex(sceneData_.segments, isHorizontal(), [&](const SceneSegment& segment) {
        const auto& [start, end] = std::tie(segment.geometry.start, segment.geometry.end);
        return QRectF(orient({start.x, start.y}), orient({end.x, end.y})).normalized().adjusted(-4, -4, 4, 4);
    });
}

int Scene::hitTestItem(QPointF point) const {
    for (const int index : queryItems(QRectF(point, QSizeF(0.01, 0.01))))
        if (getItems()[index].kind != NodeItem::Kind::ExpandedModule ||
            point.y() < getItems()[index].bounds.top() + node_style::titleHeight)
            return index;
    return -1;
}

int Scene::findItem(const Selection& selection) const {
    const Model& model = document_->getModel();
    if (!selection.module.empty()) {
        int module = moduleTree_->findModule(selection.module);
        while (module > 0 && sceneData_.itemByModule[module] < 0) module = moduleTree_->getModules()[module].parent;
        return module > 0 ? sceneData_.itemByModule[module] : -1;
    }
    if (selection.node != noId) {
        const NodeId node = findEnclosingNode(model, resolveConstantConsumer(model, selection.node), options_.graph);
        return node == noId ? -1 : sceneData_.itemByNode[node];
    }
    const auto isMatchingTerminal = [&](const NodeItem& item) { return item.target == selection && !item.isModule(); };
    const auto match = std::find_if(getItems().rbegin(), getItems().rend(), isMatchingTerminal);
    return static_cast<int>(getItems().rend() - match) - 1;
}

bool Scene::isNodeVisible(NodeId node) const {
    const int item = sceneData_.itemByNode[resolveConstantConsumer(document_->getModel(), node)];
    return item >= 0 && !getItems()[item].isModule();
}

int Scene::findConnectedItem(int item, bool isUpstream) const {
    const QRectF itemBounds = getItems()[item].bounds;
    int nearest = -1;
    double minDistance = std::numeric_limits<double>::max();
    for (const Edge& edge : getEdges()) {
        const int nearEnd = isUpstream ? edge.target : edge.source;
        const int farEnd = isUpstream ? edge.source : edge.target;
        // For an expanded module, also follow the edges that enter the module.
        const bool isInside = getItems()[item].kind == NodeItem::Kind::ExpandedModule &&
                              itemBounds.contains(getItems()[edge.target].bounds) &&
                              !itemBounds.contains(getItems()[edge.source].bounds);
        if (nearEnd != item && !isInside) continue;
        if (const double distance = (getItems()[farEnd].bounds.center() - itemBounds.center()).manhattanLength();
            distance < minDistance) {
            minDistance = distance;
            nearest = farEnd;
        }
    }
    return nearest;
}

int Scene::findAdjacentItem(int item, bool isBackward) const {
    const QPointF center = orient(getItems()[item].bounds.center());
    const double bandHalfWidth = 2 * layout::layerGap;
    const QRectF band(orient({0, center.y() - bandHalfWidth}),
                      orient({getSize().width() + getSize().height(), center.y() + bandHalfWidth}));
    int nearest = -1;
    double minDistance = std::numeric_limits<double>::max();
    for (const int candidate : queryItems(band)) {
        const QPointF offset = orient(getItems()[candidate].bounds.center()) - center;
        const double distance = std::abs(offset.x()) + 3 * std::abs(offset.y());
        if (getItems()[candidate].kind == NodeItem::Kind::ExpandedModule ||
            (isBackward ? -offset.x() : offset.x()) < layout::boxGap || distance >= minDistance)
            continue;
        minDistance = distance;
        nearest = candidate;
    }
    return nearest;
}

ValueId Scene::hitTestValue(QPointF point, double tolerance) const {
    const QPointF position = orient(point);
    ValueId nearest = noId;
    for (const int segmentIndex :
         querySegments(QRectF(point, point).adjusted(-tolerance, -tolerance, tolerance, tolerance))) {
        const layout::EdgeSegment& segment = getSegments()[segmentIndex].geometry;
        const double slope = segment.interpolateX(position.y() + 0.5) - segment.interpolateX(position.y() - 0.5);
        const double distance = std::abs(segment.interpolateX(position.y()) - position.x()) / std::hypot(1, slope);
        if (distance > tolerance) continue;
        tolerance = distance;
        nearest = getSegments()[segmentIndex].value;
    }
    return nearest;
}

}  // namespace opscope::views
