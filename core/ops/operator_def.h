#pragma once

#include <functional>
#include <limits>

#include "core/ops/attributes.h"
#include "core/ops/op_context.h"
#include "kernels/elementwise/fused_elementwise.h"

namespace opscope::ops {

using kernels::FusedElementwise;
/// The slots of a node's inputs in a fusion; `noSlot` for an omitted input.
using InputSlots = std::array<FusedElementwise::Slot, 8>;
/// Appends a node to a fusion. Returns the slot of its first output, or `noSlot` if the node cannot be fused.
using FusionAppender = std::function<FusedElementwise::Slot(FusedElementwise&, const InputSlots&)>;

/// A node's computation, with its attributes already read. It wraps a function of an OpContext that either sets the
/// outputs or returns the only one. Concurrent runs may share it.
class OpKernel {
public:
    OpKernel() = default;

    template <std::invocable<OpContext&> Function>
    OpKernel(Function function, FusionAppender appender = {}) : appendToFusion(std::move(appender)) {
        if constexpr (std::is_void_v<std::invoke_result_t<Function, OpContext&>>)
            run_ = std::move(function);
        else
            run_ = [compute = std::move(function)](OpContext& context) { context.setOutput(0, compute(context)); };
    }

    void operator()(OpContext& context) const { run_(context); }

    /// Empty unless the operator can be fused.
    FusionAppender appendToFusion;

private:
    std::function<void(OpContext&)> run_;
};

constexpr int unlimitedCount = std::numeric_limits<int>::max();

/// An operator's entry in the registry.
struct OperatorDef {
    /// Prefixed with its domain, unless that is the default one.
    std::string_view name;
    /// The first opset that has the operator.
    int sinceOpset;
    int maxInputCount;
    Category category;
    Traits traits;
    /// Reads and validates the attributes.
    OpKernel (*prepare)(Attributes&);
    FlopRule flopRule;

    bool hasTrait(Traits trait) const { return (traits & trait) != 0; }
};

using OperatorDefs = std::vector<OperatorDef>;

/// `prepare` for an operator that has no attributes.
template <auto Function>
OpKernel prepareFunction(Attributes& /*attributes*/) {
    return Function;
}

/// `prepare` for an operator that is a class, constructed from the attributes and called with an OpContext.
template <typename Operator>
OpKernel prepareClass(Attributes& attributes) {
    return Operator(attributes);
}

}  // namespace opscope::ops
