#pragma once

#include <QWidget>

#include "views/values/tensor_slice.h"

namespace opscope::views {

/// Selects a 2-D slice. The controls read like an index expression: [0, 3, rows, columns].
class SliceControls : public QWidget {
    Q_OBJECT

public:
    explicit SliceControls(QWidget* parent = nullptr);

    const TensorSlice& slice() const { return slice_; }
    /// Keeps the current slice if `tensor` has the same shape as the previous tensor.
    void setTensor(const Tensor& tensor);
    void setSlice(const TensorSlice& slice);

signals:
    void changed();

private:
    void rebuild();
    QWidget* makeRoleButton(Index axis);

    TensorSlice slice_;
};

}  // namespace opscope::views
