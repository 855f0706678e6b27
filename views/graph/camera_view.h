#pragma once

#include <QAbstractScrollArea>
#include <optional>

namespace opscope::views {

/// A viewport onto a scene that may be millions of pixels long. Dragging or the wheel pans; Ctrl+wheel zooms.
class CameraView : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit CameraView(QWidget* parent = nullptr);

    double zoom() const { return zoom_; }
    void zoomIn();
    void zoomOut();
    void zoomToFit();
    void zoomAround(QPointF viewportPoint, double zoom);
    void centerOn(QPointF center);
    /// If `wheelZooms` is true, the wheel zooms and Ctrl+wheel pans.
    void setWheelZooms(bool wheelZooms) { wheelZooms_ = wheelZooms; }

    QPointF toScene(QPointF viewportPoint) const;
    QPointF toViewport(QPointF scenePoint) const;
    QRectF visibleArea() const;

signals:
    void cameraMoved();

protected:
    void setExtent(QSizeF extent) { extent_ = extent; }
    QPointF viewportCenter() const;
    double computeFitZoom() const;
    /// Called for a mouse press and release without a drag.
    virtual void handleClick(QPointF viewportPoint) = 0;

    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;

private:
    struct Drag {
        QPointF lastPosition;
        bool hasMoved = false;
    };

    QSizeF extent_;
    /// The scene point at the center of the viewport. The scroll bar positions are derived from this point.
    QPointF center_;
    double zoom_ = 1;
    bool wheelZooms_ = false;
    bool isSyncingScrollBars_ = false;
    std::optional<Drag> drag_;
};

}  // namespace opscope::views
