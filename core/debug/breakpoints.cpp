#include "core/debug/breakpoints.h"

#include <re2/re2.h>

#include "core/debug/diagnosis.h"
#include "core/tensor_io/statistics.h"

namespace opscope {
namespace {

struct BreakCondition {
    std::string statisticName;
    std::string comparator;
    double threshold = 0;

    explicit BreakCondition(const std::string& text) {
        static const RE2 pattern(R"(\s*(min|max|absmax|mean|std|nan|inf|zeros)\s*(<=|>=|==|!=|<|>)\s*(\S+)\s*)");
        if (!RE2::FullMatch(text, pattern, &statisticName, &comparator, &threshold))
            fail(
                "\"{}\" is not a valid condition; compare min, max, absmax, mean, std, nan, inf or zeros with a "
                "number, as in "
                "\"max > 100\"",
                text);
    }

    double getStatistic(const Statistics& statistics) const {
        const std::map<std::string_view, double> statisticsByName{
            {"min", statistics.minimum},
            {"max", statistics.maximum},
            {"absmax", std::max(-statistics.minimum, statistics.maximum)},
            {"mean", statistics.mean},
            {"std", statistics.standardDeviation},
            {"nan", static_cast<double>(statistics.nanCount)},
            {"inf", static_cast<double>(statistics.infinityCount)},
            {"zeros", static_cast<double>(statistics.zeroCount)}};
        return statisticsByName.at(statisticName);
    }

    bool isSatisfied(double value) const {
        if (value == threshold) return comparator.ends_with('=') && comparator != "!=";
        return (value < threshold && comparator[0] != '>' && comparator != "==") ||
               (value > threshold && comparator[0] != '<' && comparator != "==");
    }
};

}  // namespace

void validateCondition(const std::string& condition) {
    [[maybe_unused]] const BreakCondition parsed(condition);
}

std::string Breakpoints::checkBeforeNode(const Model& model, NodeId node) const {
    const bool hasBreakpoint =
        operators.contains(model.nodes[node].op) || (!nodes.empty() && nodes.contains(model.getNodeName(node)));
    return hasBreakpoint && model.nodes[node].loweredFrom == noId ? "a breakpoint" : "";
}

std::string Breakpoints::checkAfterNode(const Trace& trace, NodeId node) const {
    if (breaksOnNonFinite)
        if (std::string origin = describeNonFiniteOrigin(trace, node); !origin.empty()) return origin;
    const Model& model = trace.plan->getModel();
    for (const ValueId output : model.nodes[node].outputs) {
        // Skip integer tensors: shapes and indices would satisfy most conditions.
        if (conditions.empty() || output == noId || !trace.computed[output].isTensor() ||
            !isFloat(trace.computed[output].tensor().type()))
            continue;
        const Statistics statistics = computeStatistics(trace.computed[output].tensor());
        for (const std::string& text : conditions)
            if (const BreakCondition condition(text); condition.isSatisfied(condition.getStatistic(statistics)))
                return formatText("the {} of \"{}\" is {:g}, which satisfies {}", condition.statisticName,
                                  model.values[output].name, condition.getStatistic(statistics), text);
    }
    return "";
}

}  // namespace opscope
