#pragma once

#include <QAbstractTableModel>

#include "core/tensor_io/statistics.h"
#include "views/values/tensor_slice.h"

namespace opscope::views {

/// A table model for one slice of a tensor. Cells are formatted on demand and colored by value.
class TensorTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    using QAbstractTableModel::QAbstractTableModel;

    /// A `slice` without a tensor clears the table.
    void setSlice(const TensorSlice& slice, const Statistics& statistics, bool isEditable = false);
    /// Returns an invalid index if `coordinates` is outside the current slice.
    QModelIndex findCell(const Shape& coordinates) const;
    Shape getCoordinates(const QModelIndex& index) const;
    /// Returns the cells between the corners `first` and `last`, with shape [rows, columns].
    Tensor getBlock(const QModelIndex& first, const QModelIndex& last) const;
    /// Returns whether a long vector is wrapped across columns to stay within the row limit.
    bool isWrapped() const { return wrapWidth_ > 0; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    /// Emits `editRequested` without modifying the tensor.
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

signals:
    void editRequested(const opscope::Shape& coordinates, const QString& text);

private:
    bool containsCell(const QModelIndex& index) const;
    QVariant getBackgroundColor(Index offset) const;

    TensorSlice slice_;
    Index wrapWidth_ = 0;
    double maxMagnitude_ = 0;
    bool isEditable_ = false;
};

}  // namespace opscope::views
