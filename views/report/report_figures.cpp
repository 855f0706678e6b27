#include "views/report/report_figures.h"

#include "views/compare/error_highlights.h"
#include "views/graph/scene_painter.h"

namespace opscope::views {
namespace {

constexpr QSizeF plotSize(900, 170);
constexpr QSizeF maxExcerptSize(440, 900);
constexpr double excerptMargin = 150;
constexpr std::size_t maxCulpritFigures = 10;

Report::Figure drawGraphExcerpt(const Comparison& comparison, int runIndex, const Scene& scene, const Culprit& culprit,
                                FigureRenderer render) {
    const ValueId output = comparison.pairs[culprit.pairIndex].values[runIndex];
    const Model& model = scene.getDocument().getModel();
    QRectF area;
    for (const NodeId node :
         culprit.nodes[runIndex].empty() ? std::vector{model.values[output].producer} : culprit.nodes[runIndex])
        if (const int item = scene.findItem({node, output}); item >= 0) area |= scene.getItems()[item].bounds;
    const QPointF center = area.center();
    area.setSize(QSizeF(maxExcerptSize.width(), area.height() + 2 * excerptMargin).boundedTo(maxExcerptSize));
    area.moveCenter(center);
    const Highlights highlights(scene, Selection{}, makeCulpritHits({&culprit, 1}, runIndex), nullptr,
                                makeErrorOverlay(comparison, runIndex, ErrorKind::Local));
    return {
        render(area.size(), [&](Canvas& canvas) { paintScene(canvas, {scene, highlights, Theme::getLight(), area}); }),
        formatText("In {}, with each node's local error", comparison.runs[runIndex].label)};
}

}  // namespace

ReportFigures drawReportFigures(const std::shared_ptr<const Comparison>& comparison, FigureRenderer render) {
    ReportFigures figures;
    figures.culprits.resize(std::min(comparison->culprits.size(), maxCulpritFigures));
    for (int runIndex = 0; runIndex < 2 && !figures.culprits.empty(); ++runIndex) {
        if (comparison->runs[runIndex].isDump) continue;
        const Scene scene(std::make_shared<const Document>(comparison->runs[runIndex].trace.plan),
                          {{.groupsByModule = false}}, TextMetrics::getPortable());
        for (std::size_t index = 0; index < figures.culprits.size(); ++index)
            figures.culprits[index].push_back(
                drawGraphExcerpt(*comparison, runIndex, scene, comparison->culprits[index], render));
    }
    for (const ErrorKind kind : {ErrorKind::Accumulated, ErrorKind::Local}) {
        if (kind == ErrorKind::Local && comparison->isPairedByName) continue;
        const auto paint = [&](Canvas& canvas) {
            paintSeries(canvas, makeErrorSeries(comparison, kind), plotSize, Theme::getLight());
        };
        figures.errorPlots.push_back({render(plotSize, paint)});
    }
    return figures;
}

}  // namespace opscope::views
