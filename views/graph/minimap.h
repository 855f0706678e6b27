#pragma once

#include <QWidget>

#include "views/graph/highlights.h"

namespace opscope::views {

/// Shows the entire scene stretched into a strip, with the visible area outlined. Clicking or dragging pans the view.
class Minimap : public QWidget {
    Q_OBJECT

public:
    static constexpr int thickness = 56;

    explicit Minimap(QWidget* parent);

    /// `scene` and `highlights` must stay valid until the next call. Call again whenever either changes.
    void setContent(const Scene* scene, const Highlights* highlights);
    void setVisibleArea(const QRectF& area);

signals:
    void centerRequested(QPointF scenePoint);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    QRectF thumbnailRect() const;
    QSizeF scale() const;

    const Scene* scene_ = nullptr;
    const Highlights* highlights_ = nullptr;
    QRectF visibleArea_;
    /// Cached rendering; null until the next paint event.
    QPixmap pixmap_;
};

}  // namespace opscope::views
