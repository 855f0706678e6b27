#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/compare/comparison.h"
#include "core/compare/structure_comparison.h"

/// Formats a comparison as text and tables, shared by the terminal, the window and the reports.
namespace opscope {

struct Cell {
    std::string text;
    /// The sort key of a numeric cell.
    std::optional<double> number;
};

struct Table {
    std::vector<std::string> titles;
    std::vector<std::vector<Cell>> rows;
};

std::string formatVerdict(const Comparison& comparison);
std::string formatVerdict(const StructureComparison& comparison);
/// Describes run `runIndex`, as in "model.onnx at fp16".
std::string describeRun(const Comparison& comparison, int runIndex);
/// Returns lines with the culprit's nodes in each run, its error and its cause.
std::vector<std::string> describeCulprit(const Comparison& comparison, const Culprit& culprit);
/// Lists the nodes to keep in float32; empty if there are none.
std::string formatFloat32Advice(const Comparison& comparison);

// The rows are in the order of the corresponding list in `comparison`.
Table makePairTable(const Comparison& comparison);
Table makeOutputTable(const Comparison& comparison);
Table makeLayerTable(const Comparison& comparison);
Table makeRangeTable(const Comparison& comparison);
Table makeChangeTable(const StructureComparison& comparison);

nlohmann::ordered_json toJson(const Comparison& comparison);
nlohmann::ordered_json toJson(const StructureComparison& comparison);

/// Returns a shell command that repeats the comparison; empty if the first model was not loaded from a file.
std::string formatRepeatCommand(const Comparison& comparison);

}  // namespace opscope
