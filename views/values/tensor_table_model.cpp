#include "views/values/tensor_table_model.h"

#include <QColor>
#include <cmath>

#include "core/tensor_io/tensor_queries.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "views/common/text.h"

namespace opscope::views {
namespace {

// QHeaderView stores its total length in pixels as an int.
constexpr Index maxTableRows = 50'000'000;
constexpr Index maxTableColumns = 10'000'000;
constexpr Index maxUnwrappedLength = 10'000'000;

}  // namespace

void TensorTableModel::setSlice(const TensorSlice& slice, const Statistics& statistics, bool isEditable) {
    // Skipping the model reset preserves the view's scroll position.
    const bool hasSameShape = slice.tensor.size() > 0 && slice_.tensor &&
                              slice.tensor.shape() == slice_.tensor.shape() && slice.rowAxis == slice_.rowAxis &&
                              slice.columnAxis == slice_.columnAxis;
    if (!hasSameShape) beginResetModel();
    slice_ = slice;
    isEditable_ = isEditable;
    maxMagnitude_ = std::max(std::abs(statistics.minimum), std::abs(statistics.maximum));
    wrapWidth_ = 0;
    if (slice.columnAxis < 0 && slice.getLength(slice.rowAxis) > maxUnwrappedLength)
        for (wrapWidth_ = 100; slice.getLength(slice.rowAxis) / wrapWidth_ > maxUnwrappedLength;) wrapWidth_ *= 10;
    if (hasSameShape)
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    else
        endResetModel();
}

int TensorTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid()
               ? 0
               : static_cast<int>(
                     std::min(ceilDiv(slice_.getLength(slice_.rowAxis), std::max<Index>(wrapWidth_, 1)), maxTableRows));
}

int TensorTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid()
               ? 0
               : static_cast<int>(isWrapped() ? wrapWidth_
                                              : std::min(slice_.getLength(slice_.columnAxis), maxTableColumns));
}

Shape TensorTableModel::getCoordinates(const QModelIndex& index) const {
    return slice_.getCoordinates(isWrapped() ? index.row() * wrapWidth_ + index.column() : index.row(), index.column());
}

bool TensorTableModel::containsCell(const QModelIndex& index) const {
    return index.isValid() &&
           (!isWrapped() || index.row() * wrapWidth_ + index.column() < slice_.getLength(slice_.rowAxis));
}

QModelIndex TensorTableModel::findCell(const Shape& coordinates) const {
    const Index row = slice_.rowAxis < 0 ? 0 : coordinates[slice_.rowAxis];
    const Index column = slice_.columnAxis < 0 ? 0 : coordinates[slice_.columnAxis];
    if (slice_.getCoordinates(row, column) != coordinates) return {};
    return index(static_cast<int>(isWrapped() ? row / wrapWidth_ : row),
                 static_cast<int>(isWrapped() ? row % wrapWidth_ : column));
}

Tensor TensorTableModel::getBlock(const QModelIndex& first, const QModelIndex& last) const {
    const Tensor matrix = slice_.toMatrix();
    if (!isWrapped())
        return matrix.slice(0, first.row(), last.row() - first.row() + 1)
            .slice(1, first.column(), last.column() - first.column() + 1);
    const Index start = std::min(first.row() * wrapWidth_ + first.column(), matrix.size());
    return matrix.slice(0, start, std::min(last.row() * wrapWidth_ + last.column() + 1, matrix.size()) - start);
}

QVariant TensorTableModel::data(const QModelIndex& index, int role) const {
    if (!containsCell(index)) return {};
    const Shape coordinates = getCoordinates(index);
    const Index offset = computeElementOffset(slice_.tensor, coordinates);
    switch (role) {
        case Qt::DisplayRole:
        case Qt::EditRole: return toDisplayText(formatElement(slice_.tensor, offset));
        case Qt::ToolTipRole:
            return makePlainToolTip(
                toDisplayText(toString(coordinates) + " = " + formatElement(slice_.tensor, offset)));
        case Qt::TextAlignmentRole: return QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter);
        case Qt::BackgroundRole: return isNumberOrBool(slice_.tensor.type()) ? getBackgroundColor(offset) : QVariant();
        default: return {};
    }
}

QVariant TensorTableModel::getBackgroundColor(Index offset) const {
    const double value = kernels::toDoubles(slice_.tensor.makeView({}, {}, offset)).front();
    if (!std::isfinite(value)) return QColor(224, 49, 49, 170);
    if (value == 0) return {};
    const int alpha = qRound(130 * (std::abs(value) / maxMagnitude_));
    return value > 0 ? QColor(240, 140, 40, alpha) : QColor(60, 130, 230, alpha);
}

QVariant TensorTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (role != Qt::DisplayRole) return {};
    if (isWrapped())
        return orientation == Qt::Horizontal ? QString("+%1").arg(section) : QString::number(section * wrapWidth_);
    return orientation == Qt::Horizontal && slice_.columnAxis < 0 ? QVariant(tr("value")) : QVariant(section);
}

Qt::ItemFlags TensorTableModel::flags(const QModelIndex& index) const {
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable, isEditable_ && containsCell(index));
}

bool TensorTableModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role == Qt::EditRole && containsCell(index) && value != data(index, role))
        emit editRequested(getCoordinates(index), value.toString());
    return false;
}

}  // namespace opscope::views
