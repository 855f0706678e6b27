#pragma once

#include "core/tensor_io/statistics.h"
#include "views/common/row_table.h"
#include "views/painting/plot.h"
#include "views/values/tensor_slice.h"

/// A table that summarizes a numeric tensor. The functions below may scan every element.
namespace opscope::views {

struct ElementTable {
    std::vector<Column> columns;
    /// The coordinates of one element per row.
    std::vector<Shape> elements;
    /// Shown below the table; may be empty.
    QString note;
};

/// Returns the elements of `slice` in row-major order.
Series makeLineSeries(const TensorSlice& slice);
Series makeHistogramSeries(const Tensor& tensor, const Statistics& statistics);
/// Returns statistics along the channel axis of `slice`, or else along its column or row axis.
ElementTable makeChannelTable(const TensorSlice& slice);
/// `labels` name the indices along the last axis longer than 1, as matched by `alignLabels`.
ElementTable makeTopKTable(const Tensor& tensor, const std::vector<std::string>& labels);

/// Returns text such as "[0,3] = 1.5".
QString describeElement(const Tensor& tensor, const Shape& element);

}  // namespace opscope::views
