#pragma once

#include <QWidget>

#include "views/values/tensor_image.h"

namespace opscope::views {

/// Shows a tensor image scaled to fit, and reports the element under the cursor. The wheel zooms.
class ImageView : public QWidget {
    Q_OBJECT

public:
    explicit ImageView(QWidget* parent = nullptr);

    const QImage& image() const { return image_.image; }
    void setImage(TensorImage image);
    /// Returns the image's bounds in widget coordinates.
    QRectF imageRect() const;

signals:
    void elementHovered(const opscope::Shape& element);
    void elementActivated(const opscope::Shape& element);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    std::optional<Shape> findElement(QPointF point) const;

    TensorImage image_;
    QTransform zoom_;
};

}  // namespace opscope::views
