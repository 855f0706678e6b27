#pragma once

#include "views/graph/camera_view.h"
#include "views/graph/highlights.h"

namespace opscope::views {

class Minimap;

/// Shows a scene, and emits signals when the user selects or activates an item.
class GraphView : public CameraView {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);

    /// If `keepsPosition` is true, the selected item, or else the most central one, keeps its screen position.
    void setScene(ScenePtr scene, bool keepsPosition = false);
    const ScenePtr& scene() const { return scene_; }
    void setRun(RunResultPtr run);
    /// Scrolls to the selected item if it is outside the viewport.
    void setSelection(const Selection& selection);
    void setHits(Hits hits);
    /// A null `overlay` restores coloring by operator.
    void setColorOverlay(ColorOverlayPtr overlay);
    void setBreakpoints(std::vector<NodeId> nodes);
    void setMinimapVisible(bool isVisible);
    void resetZoom();

    const Highlights& highlights() const { return highlights_; }
    /// Returns the viewport rectangle of the item for `selection`, or an empty rectangle if there is no such item.
    QRectF getViewportRect(const Selection& selection) const;

signals:
    void selectionRequested(const opscope::views::Selection& selection);
    /// Requests expanding or collapsing a module, or entering a node's subgraph.
    void activated(const opscope::views::Selection& selection);

protected:
    void handleClick(QPointF viewportPoint) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    QRectF getViewportRect(int item) const;
    ValueId hitTestValue(QPointF viewportPoint) const;
    int findAnchorItem() const;
    void updateHighlights();
    void layOutMinimap();
    void ensureItemVisible(int item);
    void selectItem(int item);
    void showInitialView();
    void navigateByKey(int key);
    void jumpAlongEdge(ValueId value, QPointF from);
    QString getToolTip(QPointF viewportPoint) const;

    ScenePtr scene_;
    RunResultPtr run_;
    Selection selection_;
    Hits hits_;
    ColorOverlayPtr overlay_;
    std::vector<NodeId> breakpoints_;
    Highlights highlights_;
    Minimap* minimap_;
    /// True until the user pans or zooms. While true, each resize restores the initial view.
    bool isInitialView_ = true;
};

}  // namespace opscope::views
