#include "views/graph/graph_view.h"

#include <QMenu>
#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include "views/common/text.h"
#include "views/graph/minimap.h"
#include "views/graph/node_style.h"
#include "views/graph/scene_painter.h"

namespace opscope::views {
namespace {

constexpr double startMargin = 24;
constexpr double edgeHitTolerance = 5;

/// Returns a key that identifies `item` across model reloads.
std::string getItemKey(const Scene& scene, const NodeItem& item) {
    const Model& model = scene.getDocument().getModel();
    if (item.isModule()) return item.target.module;
    return item.target.node == noId ? model.values[item.target.value].name : model.formatNodeLabel(item.target.node);
}

}  // namespace

GraphView::GraphView(QWidget* parent) : CameraView(parent), minimap_(new Minimap(this)) {
    setAccessibleName(tr("Graph"));
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
    connect(minimap_, &Minimap::centerRequested, this, &CameraView::centerOn);
    connect(this, &CameraView::cameraMoved, this, [this] {
        isInitialView_ = false;
        minimap_->setVisibleArea(visibleArea());
    });
}

int GraphView::findAnchorItem() const {
    if (highlights_.selectedItem >= 0 && scene_->getItems()[highlights_.selectedItem].bounds.intersects(visibleArea()))
        return highlights_.selectedItem;
    std::vector<int> visibleItems = scene_->queryItems(visibleArea());
    const auto computeDistance = [&](int item) {
        return (scene_->getItems()[item].bounds.topLeft() - visibleArea().center()).manhattanLength();
    };
    return visibleItems.empty() ? -1 : std::ranges::min(visibleItems, {}, computeDistance);
}

void GraphView::setScene(ScenePtr scene, bool keepsPosition) {
    const bool canKeepPosition =
        scene && scene_ && (scene->isHorizontal() == scene_->isHorizontal() || highlights_.selectedItem >= 0);
    const int anchor = keepsPosition && canKeepPosition ? findAnchorItem() : -1;
    const QRectF anchorRect = getViewportRect(anchor);
    const ScenePtr previous = std::exchange(scene_, std::move(scene));
    const bool isSameModel = previous && scene_ && &previous->getDocument() == &scene_->getDocument();
    if (!isSameModel) {
        run_.reset();
        hits_.reset();
        overlay_.reset();
        breakpoints_.clear();
        selection_ = {};
    }
    setExtent(scene_ ? scene_->getSize() : QSizeF());
    updateHighlights();
    layOutMinimap();
    int newAnchor = -1;
    if (anchor >= 0 && isSameModel) {
        newAnchor = scene_->findItem(previous->getItems()[anchor].target);
    } else if (anchor >= 0) {
        const std::string key = getItemKey(*previous, previous->getItems()[anchor]);
        for (int index = 0; index < std::ssize(scene_->getItems()) && newAnchor < 0; ++index)
            if (getItemKey(*scene_, scene_->getItems()[index]) == key) newAnchor = index;
    }
    if (newAnchor >= 0)
        centerOn(toScene(viewportCenter() + getViewportRect(newAnchor).topLeft() - anchorRect.topLeft()));
    else
        showInitialView();
    if (isSameModel && highlights_.selectedItem != newAnchor) ensureItemVisible(highlights_.selectedItem);
}

void GraphView::updateHighlights() {
    highlights_ = scene_ ? Highlights(*scene_, selection_, hits_, run_, overlay_, breakpoints_) : Highlights();
    minimap_->setContent(scene_.get(), &highlights_);
    viewport()->update();
}

void GraphView::setRun(RunResultPtr run) {
    run_ = std::move(run);
    updateHighlights();
}

void GraphView::setColorOverlay(ColorOverlayPtr overlay) {
    overlay_ = std::move(overlay);
    updateHighlights();
}

void GraphView::setBreakpoints(std::vector<NodeId> nodes) {
    breakpoints_ = std::move(nodes);
    updateHighlights();
}

void GraphView::setHits(Hits hits) {
    hits_ = std::move(hits);
    updateHighlights();
}

void GraphView::setSelection(const Selection& selection) {
    selection_ = selection;
    updateHighlights();
    if (selection.node != noId || !selection.module.empty()) ensureItemVisible(highlights_.selectedItem);
}

void GraphView::setMinimapVisible(bool isVisible) {
    minimap_->setVisible(isVisible);
    layOutMinimap();
}

void GraphView::layOutMinimap() {
    const bool isHorizontal = scene_ && scene_->isHorizontal();
    const int thickness = minimap_->isHidden() ? 0 : Minimap::thickness;
    if (const QMargins margins(0, 0, isHorizontal ? 0 : thickness, isHorizontal ? thickness : 0);
        margins != viewportMargins())
        setViewportMargins(margins);
    const QRect area = viewport()->geometry();
    minimap_->setGeometry(isHorizontal ? QRect(area.left(), area.bottom() + 1, area.width(), thickness)
                                       : QRect(area.right() + 1, area.top(), thickness, area.height()));
}

QRectF GraphView::getViewportRect(int item) const {
    if (item < 0) return {};
    const QRectF& bounds = scene_->getItems()[item].bounds;
    return {toViewport(bounds.topLeft()), bounds.size() * zoom()};
}

QRectF GraphView::getViewportRect(const Selection& selection) const {
    return scene_ ? getViewportRect(scene_->findItem(selection)) : QRectF();
}

void GraphView::ensureItemVisible(int item) {
    if (item < 0) return;
    QRectF box = getViewportRect(item);
    box.setSize(box.size().boundedTo(QSizeF(node_style::maxTextWidth, node_style::maxTextWidth / 2) * zoom()));
    if (!QRectF(viewport()->rect()).contains(box.center())) centerOn(toScene(box.center()));
}

void GraphView::showInitialView() {
    if (!scene_ || scene_->getItems().empty()) return;
    const auto isCollapsed = [](const NodeItem& item) { return item.kind == NodeItem::Kind::CollapsedModule; };
    zoomToFit();
    if (zoom() < 0.8 && (zoom() < 0.1 || std::ranges::none_of(scene_->getItems(), isCollapsed))) {
        zoomAround(viewportCenter(), 1);
        const auto getFlowPosition = [&](const NodeItem& item) { return scene_->orient(item.bounds.topLeft()).y(); };
        const QPointF first =
            scene_->orient(std::ranges::min_element(scene_->getItems(), {}, getFlowPosition)->bounds.center());
        const QPointF extent = scene_->orient({scene_->getSize().width(), scene_->getSize().height()});
        const QPointF halfViewport = scene_->orient(viewportCenter());
        centerOn(scene_->orient({extent.x() / 2 + startMargin < halfViewport.x() ? extent.x() / 2 : first.x(),
                                 std::min(extent.y() / 2, halfViewport.y() - startMargin)}));
    }
    isInitialView_ = true;
}

void GraphView::resetZoom() {
    zoomAround(viewportCenter(), 1);
    ensureItemVisible(highlights_.selectedItem);
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(viewport());
    const Theme& theme = Theme::fromPalette(palette());
    painter.fillRect(viewport()->rect(), theme.canvas);
    if (!scene_) return;
    const PaintContext context{*scene_, highlights_, theme, visibleArea(), zoom()};
    PainterCanvas canvas(painter);
    if (zoom() < minReadableZoom) {
        paintBlocks(painter, context, {zoom(), zoom()});
        paintOverviewLabels(canvas, context);
    } else {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.scale(zoom(), zoom());
        paintScene(canvas, context);
        painter.resetTransform();
    }
    if (overlay_) paintLegend(canvas, *overlay_, theme, viewport()->rect().bottomLeft());
}

void GraphView::resizeEvent(QResizeEvent* event) {
    layOutMinimap();
    if (isInitialView_)
        showInitialView();
    else
        CameraView::resizeEvent(event);
}

ValueId GraphView::hitTestValue(QPointF viewportPoint) const {
    return scene_->hitTestValue(toScene(viewportPoint), edgeHitTolerance / std::max(zoom(), minReadableZoom));
}

void GraphView::handleClick(QPointF viewportPoint) {
    if (!scene_) return;
    const QPointF point = toScene(viewportPoint);
    if (const int index = scene_->hitTestItem(point); index >= 0) {
        const NodeItem& item = scene_->getItems()[index];
        const Selection target = item.target;
        const bool isOnExpander = item.isModule() &&
                                  point.x() < item.bounds.left() + node_style::padding + node_style::expanderWidth &&
                                  point.y() < item.bounds.top() + node_style::titleHeight;
        emit selectionRequested(target);
        if (isOnExpander) emit activated(target);
    } else if (const ValueId value = hitTestValue(viewportPoint); value != noId) {
        // Omit the node, so that the view does not scroll to the far end of the edge.
        emit selectionRequested({noId, value});
    } else {
        emit selectionRequested({});
    }
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (!scene_ || event->button() != Qt::LeftButton) return;
    const QPointF point = toScene(event->position());
    if (const int index = scene_->hitTestItem(point); index >= 0) {
        const NodeItem& item = scene_->getItems()[index];
        // The first click on a module's expander has already toggled the module.
        if (!item.isModule() || point.x() >= item.bounds.left() + node_style::padding + node_style::expanderWidth)
            emit activated(Selection(item.target));
    } else if (const ValueId value = hitTestValue(event->position()); value != noId) {
        jumpAlongEdge(value, point);
    }
}

/// Selects the source or the next consumer of `value`, whichever is farther from the point `from`.
void GraphView::jumpAlongEdge(ValueId value, QPointF from) {
    const auto getFlowOffset = [&](int item) {
        return scene_->orient(scene_->getItems()[item].bounds.center() - from).y();
    };
    int source = -1;
    int consumer = -1;
    for (const Edge& edge : scene_->getEdges()) {
        if (edge.value != value) continue;
        source = edge.source;
        if (getFlowOffset(edge.target) > 0 && (consumer < 0 || getFlowOffset(edge.target) < getFlowOffset(consumer)))
            consumer = edge.target;
    }
    selectItem(consumer >= 0 && getFlowOffset(consumer) > -getFlowOffset(source) ? consumer : source);
}

void GraphView::selectItem(int item) {
    if (item < 0) return;
    ensureItemVisible(item);
    emit selectionRequested(Selection(scene_->getItems()[item].target));
}

void GraphView::contextMenuEvent(QContextMenuEvent* event) {
    if (!scene_) return;
    if (event->reason() == QContextMenuEvent::Mouse) selectItem(scene_->hitTestItem(toScene(event->pos())));
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    menu->popup(event->globalPos());
}

void GraphView::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (scene_ && key >= Qt::Key_Left && key <= Qt::Key_Down)
        navigateByKey(key);
    else if (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space)
        emit activated(Selection(selection_));
    else if (key == Qt::Key_Escape)
        emit selectionRequested({});
    else if (scene_ && (key == Qt::Key_Home || key == Qt::Key_End))
        selectItem(key == Qt::Key_Home ? std::min<int>(0, std::ssize(scene_->getItems()) - 1)
                                       : static_cast<int>(scene_->getItems().size()) - 1);
    else
        CameraView::keyPressEvent(event);
}

void GraphView::navigateByKey(int key) {
    const bool isBackward = key == Qt::Key_Up || key == Qt::Key_Left;
    const bool isAlongFlow = (key == Qt::Key_Up || key == Qt::Key_Down) != scene_->isHorizontal();
    if (highlights_.selectedItem >= 0) {
        selectItem(isAlongFlow ? scene_->findConnectedItem(highlights_.selectedItem, isBackward)
                               : scene_->findAdjacentItem(highlights_.selectedItem, isBackward));
    } else if (const std::vector<int> visibleItems = scene_->queryItems(visibleArea()); !visibleItems.empty()) {
        selectItem(std::ranges::min(visibleItems));
    }
}

QString GraphView::getToolTip(QPointF viewportPoint) const {
    const Document& document = scene_->getDocument();
    const int index = scene_->hitTestItem(toScene(viewportPoint));
    const Selection target =
        index < 0 ? Selection{noId, hitTestValue(viewportPoint)} : scene_->getItems()[index].target;
    if (!target.module.empty())
        return toDisplayText(target.module) + '\n' +
               toDisplayText(
                   toString(scene_->getModuleTree().getModules()[scene_->getItems()[index].moduleIndex].cost));
    if (target.node != noId)
        return toDisplayText(document.getModel().formatNodeLabel(target.node)) + '\n' +
               toDisplayText(toString((run_ ? run_->costs : scene_->getCosts())[target.node]));
    return target.value == noId ? QString()
                                : toDisplayText(document.getModel().values[target.value].name) + '\n' +
                                      toDisplayText(toString(document.getAnalysis().types[target.value]));
}

bool GraphView::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return CameraView::viewportEvent(event);
    const auto* helpEvent = static_cast<QHelpEvent*>(event);
    const QString text = scene_ ? getToolTip(helpEvent->pos()).trimmed() : QString();
    QToolTip::showText(helpEvent->globalPos(), text.isEmpty() ? text : makePlainToolTip(text), this);
    return true;
}

}  // namespace opscope::views
