#include "core/export/opset_adapters.h"

namespace opscope::rewrite {
namespace {

/// Before opset 7, the second input is aligned with the first at `axis`, not at the last axis.
Terms adaptBroadcastAxis(const RewriteContext& context) {
    if (const std::optional<Index> axis = context.getAttributes().find<Index>("axis");
        axis && context.getAttributes().getBool("broadcast")) {
        const Index rank = context.getInput(0).getRank();
        const Index trailingCount = rank - resolveAxis(*axis, rank) - context.getInput(1).getRank();
        if (trailingCount < 0)
            fail("input 1 has rank {}, which is too high to broadcast from axis {}", context.getInput(1).getRank(),
                 *axis);
        context.setInput(1, appendUnitAxes(context.getInput(1), trailingCount));
    }
    context.eraseAttribute("axis");
    context.eraseAttribute("broadcast");
    return {};
}

/// Before opset 7, a rank-1 slope has one element per channel.
Terms adaptPReluSlopes(const RewriteContext& context) {
    if (context.getInput(1).getRank() == 1 && context.getInput(0).getRank() > 2)
        context.setInput(1, appendUnitAxes(context.getInput(1), context.getInput(0).getRank() - 2));
    return {};
}

Terms removeTestMode(const RewriteContext& context) {
    if (context.node.op == "Dropout" && !context.getAttributes().getBool("is_test"))
        fail("Dropout with is_test = 0 drops elements, which opset 7 cannot express");
    context.eraseAttribute("is_test");
    return {};
}

Terms removeSpatial(const RewriteContext& context) {
    if (!context.getAttributes().getBool("spatial", true))
        fail("BatchNormalization after opset 8 does not support spatial = 0");
    context.eraseAttribute("spatial");
    return {};
}

}  // namespace

std::vector<OpsetAdapter> getEarlyOpsetAdapters() {
    return {
        {"Add And Div Equal Gemm Greater Less Mul Or Pow Sub Xor", 7, nullptr, adaptBroadcastAxis},
        {"PRelu", 7, nullptr, adaptPReluSlopes},
        {"BatchNormalization Dropout", 7, nullptr, removeTestMode},
        {"BatchNormalization", 9, nullptr, removeSpatial},
    };
}

}  // namespace opscope::rewrite
