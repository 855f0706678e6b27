#include "core/export/opset_adapters.h"

#include <map>
#include <ranges>

#include "core/graph/opsets.h"
#include "core/onnx/schemas.h"
#include "core/ops/operator_list.h"

namespace opscope::rewrite {
namespace {

/// Returns the adapters, sorted by operator and then by opset.
const std::multimap<std::pair<std::string_view, int>, OpsetAdapter>& getAdapters() {
    static const auto sorted = [] {
        std::multimap<std::pair<std::string_view, int>, OpsetAdapter> adapters;
        for (const auto getGroup : {getDecompositionAdapters, getSignatureAdapters, getEarlyOpsetAdapters,
                                    getRecentOpsetAdapters, getExperimentalAdapters})
            for (const OpsetAdapter& adapter : getGroup())
                for (const std::string_view name : ops::splitOperatorList(adapter.operators))
                    adapters.emplace(std::pair(name, adapter.version), adapter);
        return adapters;
    }();
    return sorted;
}

}  // namespace

Term RewriteContext::getInput(std::size_t index) const {
    // An omitted input keeps its emitter, so that an adapter that uses it throws instead of crashing.
    return {&emitter, index < node.inputs.size() ? node.inputs[index] : noId};
}

void RewriteContext::setInput(std::size_t index, Term term) const {
    node.inputs.resize(std::max(node.inputs.size(), index + 1), noId);
    node.inputs[index] = term.id;
    while (!node.inputs.empty() && node.inputs.back() == noId) node.inputs.pop_back();
}

Term RewriteContext::takeInput(std::size_t index) const {
    const Term removed = getInput(index);
    setInput(index, {});
    return removed;
}

void RewriteContext::setAttribute(const AttributeArgument& attribute) const {
    eraseAttribute(attribute.name);
    node.attributes.push_back(attribute);
}

void RewriteContext::eraseAttribute(std::string_view name) const {
    std::erase_if(node.attributes, [&](const Attribute& existing) { return existing.name == name; });
}

Terms convertOpset(const RewriteContext& context, int opset) {
    Node& node = context.node;
    // A file may declare any opset version.
    opset = std::min(opset, getMaxSupportedOpset(""));
    node.opset = std::clamp(node.opset, 1, getMaxSupportedOpset(""));
    // "consumed_inputs" is a memory hint from the earliest opsets.
    context.eraseAttribute("consumed_inputs");
    while (node.opset != opset) {
        const bool isDowngrade = node.opset > opset;
        const int nextOpset = node.opset + (isDowngrade ? -1 : 1);
        const std::string op = node.op;
        const auto [first, end] = getAdapters().equal_range({op, std::max(node.opset, nextOpset)});
        for (const auto& [key, adapter] : std::ranges::subrange(first, end))
            if (const auto apply = isDowngrade ? adapter.downgrade : adapter.upgrade)
                if (Terms replacement = apply(context); !replacement.empty()) return replacement;
        if (isDowngrade) dropUnsupportedDefaults(nextOpset, context.model, node);
        node.opset = nextOpset;
    }
    return {};
}

}  // namespace opscope::rewrite
