#pragma once

#include "core/report/report.h"
#include "views/painting/canvas.h"

namespace opscope::views {

/// Paints a figure of the given size, and returns the HTML element that shows it.
using FigureRenderer = FunctionRef<std::string(QSizeF, FunctionRef<void(Canvas&)>)>;

/// Draws the graph around each culprit, and the error plots.
ReportFigures drawReportFigures(const std::shared_ptr<const Comparison>& comparison, FigureRenderer render);

}  // namespace opscope::views
