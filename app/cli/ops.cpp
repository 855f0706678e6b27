#include "app/cli/printing.h"
#include "core/graph/opsets.h"
#include "core/ops/registry.h"
#include "core/paddle/lowering_registry.h"

namespace opscope::app {

ExitStatus runOpsCommand(const Options& options, const ExecutionContext& /*context*/) {
    std::map<std::string_view, Rows> rowsByDomain;
    Json operators = Json::array();
    for (const ops::OperatorDef& definition : ops::getOperatorTable()) {
        const auto [domain, name] = ops::splitOperatorName(definition);
        const int maxOpset = getMaxSupportedOpset(domain);
        rowsByDomain[domain].push_back(
            {std::string(name), definition.sinceOpset == maxOpset
                                    ? std::to_string(maxOpset)
                                    : formatText("{} to {}", definition.sinceOpset, maxOpset)});
        operators.push_back({{"format", "onnx"},
                             {"domain", formatDomain(domain)},
                             {"name", name},
                             {"since", definition.sinceOpset},
                             {"until", maxOpset}});
    }
    std::map<std::string_view, std::vector<std::string>> paddleFormats;
    for (const bool isPir : {false, true}) {
        for (const std::string_view name : paddle::listOperatorNames(isPir)) {
            paddleFormats[name].emplace_back(isPir ? "PIR" : "pdmodel");
            operators.push_back(
                {{"format", isPir ? "paddle-pir" : "paddle"}, {"domain", paddleDomain}, {"name", name}});
        }
    }
    if (options.printsJson) {
        printJson({{"operators", operators}});
        return Success;
    }
    for (const auto& [domain, rows] : rowsByDomain)
        printSection(formatText("ONNX {}: {} operators, with their opsets", formatDomain(domain), rows.size()), rows,
                     "ll");
    Rows rows;
    for (const auto& [name, formats] : paddleFormats)
        rows.push_back({std::string(name), joinText(formats, ", ", std::identity{})});
    printSection(formatText("Paddle: {} operators, with their formats", rows.size()), rows, "ll");
    return Success;
}

}  // namespace opscope::app
