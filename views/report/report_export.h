#pragma once

#include "core/report/report.h"

/// Adds what needs Qt to the reports of core/report: figures and PDF. The extension of `path` selects the format, and a
/// PDF needs a QGuiApplication.
namespace opscope::views {

void saveReport(const std::shared_ptr<const Comparison>& comparison, const std::filesystem::path& path);
/// For a report without figures.
void saveReport(const Report& report, const std::filesystem::path& path);

}  // namespace opscope::views
