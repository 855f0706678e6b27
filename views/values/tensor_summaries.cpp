#include "views/values/tensor_summaries.h"

#include <cmath>

#include "core/processing/labels.h"
#include "core/tensor_io/tensor_queries.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "views/common/text.h"

namespace opscope::views {
namespace {

constexpr Index maxPlotPoints = 2000;
constexpr Index binCount = 64;
constexpr Index maxChannels = 100'000;
constexpr Index topCount = 20;

Column makeNumberColumn(const QString& title, const std::function<double(int)>& getNumber,
                        const char* widthSample = "-0.0000e-00") {
    return {title, [getNumber](int row) { return formatDouble(getNumber(row), 5); }, getNumber, widthSample};
}

}  // namespace

QString describeElement(const Tensor& tensor, const Shape& element) {
    return toDisplayText(toString(element) + " = " + formatElement(tensor, computeElementOffset(tensor, element)));
}

Series makeLineSeries(const TensorSlice& slice) {
    const Tensor flat = kernels::reshape(slice.toMatrix(), {slice.toMatrix().size()});
    const Index step = ceilDiv(flat.size(), maxPlotPoints);
    const auto getElement = [slice](Index index) {
        return slice.getCoordinates(index / slice.getLength(slice.columnAxis),
                                    index % slice.getLength(slice.columnAxis));
    };
    Series series{.firstLabel = toDisplayText(toString(getElement(0))),
                  .lastLabel = toDisplayText(toString(getElement(flat.size() - 1)))};
    for (Index first = 0; first < flat.size(); first += step) {
        const Statistics chunkStatistics = computeStatistics(flat.slice(0, first, std::min(step, flat.size() - first)));
        series.lows.push_back(chunkStatistics.minimum);
        series.highs.push_back(chunkStatistics.nanCount + chunkStatistics.infinityCount > 0 ? std::nan("")
                                                                                            : chunkStatistics.maximum);
    }
    series.describePoint = [=](int point) { return describeElement(slice.tensor, getElement(point * step)); };
    return series;
}

Series makeHistogramSeries(const Tensor& tensor, const Statistics& statistics) {
    const std::vector<Index> counts = computeHistogram(tensor, statistics, binCount);
    Series series{.kind = Series::Kind::Bars,
                  .lows = std::vector<double>(binCount),
                  .highs = {counts.begin(), counts.end()},
                  .firstLabel = formatDouble(statistics.minimum, 4),
                  .lastLabel = formatDouble(statistics.maximum, 4)};
    // On a linear scale, a dominant bin such as the zeros after a Relu would hide the other bins.
    series.isLogarithmic = std::ranges::max(counts) > tensor.size() / 4;
    const auto formatBinEdge = [=](int bin) {
        return formatDouble(std::lerp(statistics.minimum, statistics.maximum, static_cast<double>(bin) / binCount), 4);
    };
    series.describePoint = [=](int bin) {
        return QObject::tr("%L1 from %2 to %3").arg(counts[bin]).arg(formatBinEdge(bin), formatBinEdge(bin + 1));
    };
    return series;
}

ElementTable makeChannelTable(const TensorSlice& slice) {
    const Index axis = slice.findChannelAxis() >= 0 ? slice.findChannelAxis()
                       : slice.columnAxis >= 0      ? slice.columnAxis
                                                    : slice.rowAxis;
    if (axis < 0) return {};
    const auto channelStatistics = std::make_shared<const std::vector<Statistics>>(
        computeAxisStatistics(slice.tensor.slice(axis, 0, std::min(slice.getLength(axis), maxChannels)), axis));
    ElementTable table{{makeNumberColumn(QObject::tr("Axis %1").arg(axis), [](int row) { return row; }, "Axis 00")}};
    for (const auto& [title, field] : {std::pair("min", &Statistics::minimum),
                                       {"max", &Statistics::maximum},
                                       {"mean", &Statistics::mean},
                                       {"std", &Statistics::standardDeviation}})
        table.columns.push_back(
            makeNumberColumn(title, [channelStatistics, field](int row) { return (*channelStatistics)[row].*field; }));
    for (const auto& [title, field] : {std::pair("zeros", &Statistics::zeroCount),
                                       {"NaN", &Statistics::nanCount},
                                       {"Inf", &Statistics::infinityCount}})
        table.columns.push_back(
            {title, [channelStatistics, field](int row) { return QString::number((*channelStatistics)[row].*field); },
             [channelStatistics, field](int row) { return static_cast<double>((*channelStatistics)[row].*field); },
             "0000000"});
    for (Index index = 0; index < std::ssize(*channelStatistics); ++index)
        table.elements.push_back(TensorSlice(slice.tensor).withPosition(axis, index).position);
    return table;
}

ElementTable makeTopKTable(const Tensor& tensor, const std::vector<std::string>& labels) {
    const std::vector<Shape> top = findTopKCoordinates(tensor, topCount);
    const TensorSlice slice(tensor);
    const Index axis = slice.columnAxis >= 0 ? slice.columnAxis : slice.rowAxis;
    const AlignedLabels aligned = alignLabels(labels, slice.getLength(axis));
    QStringList names;
    for (const Shape& element : top)
        names << (aligned.names.empty() ? QString() : toDisplayText(aligned.names[axis < 0 ? 0 : element[axis]]));
    Column values = makeNumberColumn(QObject::tr("Value"), [=](int row) {
        return kernels::toDoubles(tensor.makeView({}, {}, computeElementOffset(tensor, top[row]))).front();
    });
    values.hasBar = true;
    return {
        {{QObject::tr("Element"), [top](int row) { return toDisplayText(toString(top[row])); }, {}, "[0,000,000,000]"},
         values,
         {QObject::tr("Label"), [names](int row) { return names[row]; }}},
        top,
        toDisplayText(aligned.message)};
}

}  // namespace opscope::views
