#include "views/graph/color_overlay.h"

#include <QObject>

#include "core/runtime/recompute.h"
#include "core/support/formatting.h"
#include "core/tensor_io/statistics.h"
#include "views/common/text.h"
#include "views/painting/color_scale.h"

namespace opscope::views {
namespace {

void addTensorMetric(ColorOverlay& overlay, const Trace& trace, FunctionRef<double(const Statistics&)> computeMetric) {
    const Model& model = trace.plan->getModel();
    const auto addValue = [&](ValueId id, const RuntimeValue& runtimeValue) {
        if (!runtimeValue.isTensor() || !isFloat(runtimeValue.tensor().type()) || model.values[id].producer == noId)
            return;
        double& value = overlay.values[model.values[id].producer];
        value = std::fmax(value, computeMetric(computeStatistics(runtimeValue.tensor())));
    };
    visitNodeOutputs(trace, [&](ValueId id, const RuntimeValue& runtimeValue) { addValue(id, runtimeValue); });
    for (ValueId id = 0; id < std::ssize(model.values); ++id)
        if (model.values[id].graph != mainGraph) addValue(id, trace.computed[id]);
    for (const auto& [key, runtimeValue] : trace.iterations) addValue(key.first, runtimeValue);
}

}  // namespace

QColor ColorOverlay::getColor(double value) const {
    if (std::isnan(value)) return QRgb{0x9aa3ad};
    const double fraction =
        value <= minValue ? 0 : std::min(std::log(value / minValue) / std::log(maxValue / minValue), 1.0);
    // Every color stop is dark enough for white text.
    return interpolateColor({0x5b7fa6, 0x7d69a8, 0xb5548c, 0xd0492f, 0xc21717}, fraction);
}

ColorOverlayPtr makeColorOverlay(const RunResult& run, ColorMode colorMode) {
    if (colorMode == ColorMode::Operator) return nullptr;
    const Model& model = run.trace.plan->getModel();
    ColorOverlay overlay{.values = std::vector(model.nodes.size(), std::nan("")),
                         .formatValue = [](double value) { return formatDouble(value, 3); }};
    if (colorMode == ColorMode::Time || colorMode == ColorMode::Memory) {
        const bool isTime = colorMode == ColorMode::Time;
        overlay.title = isTime ? QObject::tr("Time") : QObject::tr("Output memory");
        overlay.isAdditive = true;
        overlay.formatValue =
            isTime ? formatDuration : +[](double bytes) { return toDisplayText(formatWithUnit(bytes, "B")); };
        for (const NodeId id : getExecutedNodes(model, run.profile.times))
            if (isTime || model.nodes[id].graph == mainGraph)
                overlay.values[id] = isTime ? run.profile.times[id].milliseconds : run.costs[id].outputBytes;
    } else if (colorMode == ColorMode::Range) {
        overlay.title = QObject::tr("Max absolute value");
        addTensorMetric(overlay, run.trace,
                        [](const Statistics& statistics) { return std::max(-statistics.minimum, statistics.maximum); });
    } else {
        overlay.title = QObject::tr("NaN and Inf elements");
        addTensorMetric(overlay, run.trace, [](const Statistics& statistics) {
            return static_cast<double>(statistics.nanCount + statistics.infinityCount);
        });
        overlay.minValue = 0.5;
        return std::make_shared<const ColorOverlay>(std::move(overlay));
    }
    // Exclude mask values such as 3e38, which would push all other values to the bottom of the scale.
    constexpr double outlierThreshold = 1e30;
    overlay.maxValue = std::numeric_limits<double>::min();
    for (const double value : overlay.values)
        if (value < outlierThreshold) overlay.maxValue = std::max(overlay.maxValue, value);
    overlay.minValue = overlay.maxValue / (overlay.isAdditive ? 100 : 1000);
    return std::make_shared<const ColorOverlay>(std::move(overlay));
}

void paintLegend(Canvas& canvas, const ColorOverlay& overlay, const Theme& theme, QPointF corner) {
    constexpr int stepCount = 30;
    const QRectF bar(corner + QPointF(16, -34), QSizeF(150, 8));
    canvas.drawBox(bar.adjusted(-8, -22, 8, 18), 4, theme.itemBackground, {theme.frameBorder});
    canvas.drawText(bar.topLeft() - QPointF(0, 6), Qt::AlignLeft, TextStyle::Title, theme.text, overlay.title);
    for (int step = 0; step < stepCount; ++step)
        canvas.drawBox(
            {bar.left() + bar.width() * step / stepCount, bar.top(), bar.width() / stepCount + 1, bar.height()}, 0,
            overlay.getColor(overlay.minValue *
                             std::pow(overlay.maxValue / overlay.minValue, step / (stepCount - 1.0))),
            {});
    canvas.drawText(bar.bottomLeft() + QPointF(0, 12), Qt::AlignLeft, TextStyle::Row, theme.secondaryText,
                    overlay.maxValue == 1 ? "0" : overlay.formatValue(overlay.minValue));
    canvas.drawText(bar.bottomRight() + QPointF(0, 12), Qt::AlignRight, TextStyle::Row, theme.secondaryText,
                    u"≥ " + overlay.formatValue(overlay.maxValue));
}

}  // namespace opscope::views
