#include "core/runtime/tensor_override.h"

#include <cmath>

#include "core/analysis/static_nodes.h"
#include "core/graph/graph_queries.h"
#include "core/tensor_io/number_text.h"
#include "core/tensor_io/tensor_queries.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/tensor/error.h"

namespace opscope {

std::string TensorOverride::toText() const {
    const std::string target = scope == Scope::Element
                                   ? tensorName + toString(coordinates)
                                   : (scope == Scope::All ? "all of " : "NaN and Inf of ") + tensorName;
    return formatText("{} = {}{}", target, valueText, iteration.empty() ? "" : " at iteration " + toString(iteration));
}

OverridesByValue resolveOverrides(const Model& model, const std::vector<TensorOverride>& overrides) {
    OverridesByValue resolved;
    std::map<std::string_view, ValueId> idsByName;
    for (const TensorOverride& tensorOverride : overrides) {
        const auto [entry, isNew] = idsByName.try_emplace(tensorOverride.tensorName, noId);
        for (ValueId id = 0; isNew && id < std::ssize(model.values); ++id) {
            const Value& value = model.values[id];
            if (value.name != tensorOverride.tensorName) continue;
            if (entry->second != noId)
                fail("several tensors are named \"{}\", so none of them can be overridden", tensorOverride.tensorName);
            const bool isStatic =
                model.format.starts_with("Paddle") &&
                (value.weight || (value.producer != noId && findStaticNodes(model, value.graph)[value.producer]));
            if (isStatic || model.isInternal(id))
                fail("\"{}\" cannot be overridden: a Paddle model's constants and shapes are built into its operators",
                     tensorOverride.tensorName);
            entry->second = id;
        }
        if (entry->second == noId)
            fail("cannot override \"{}\": the model has no such tensor", tensorOverride.tensorName);
        if (const Value& value = model.values[entry->second];
            !tensorOverride.iteration.empty() && (value.weight || value.graph == mainGraph))
            fail("the override {} specifies an iteration, but \"{}\" is not computed in a subgraph",
                 tensorOverride.toText(), tensorOverride.tensorName);
        resolved[entry->second].push_back(tensorOverride);
    }
    return resolved;
}

RuntimeValue withOverrides(const RuntimeValue& value, const std::vector<TensorOverride>& overrides,
                           const IterationPath& iteration) {
    Tensor result;
    for (const TensorOverride& tensorOverride : overrides) {
        if (tensorOverride.iteration != iteration) continue;
        if (!result) result = kernels::makeCopy(value.tensor(), value.tensor().shape());
        const Tensor replacement = parseElement(tensorOverride.valueText, result.type());
        if (tensorOverride.scope == TensorOverride::Scope::All) {
            kernels::copyInto(result, replacement);
        } else if (tensorOverride.scope == TensorOverride::Scope::Element) {
            if (!std::ranges::equal(tensorOverride.coordinates, result.shape(),
                                    [](Index index, Index size) { return index >= 0 && index < size; }))
                fail("the override {} is out of bounds for the tensor, which is {}", tensorOverride.toText(),
                     describe(result));
            kernels::copyInto(result.makeView({}, {}, computeElementOffset(result, tensorOverride.coordinates)),
                              replacement);
        } else if (isFloat(result.type())) {
            kernels::copyInto(result, kernels::where(kernels::mapFloatPredicate(
                                                         kernels::widenToFloat32(result),
                                                         [](double element) { return std::isfinite(element); }),
                                                     result, replacement));
        }
    }
    return result ? result : value;
}

}  // namespace opscope
