#pragma once

#include <map>

#include "core/graph/model.h"
#include "core/graph/runtime_value.h"

namespace opscope {

/// The iteration index of each subgraph that encloses a node, outermost first. Empty in the main graph.
using IterationPath = std::vector<Index>;

/// A user-defined replacement of tensor elements, applied each time a run produces the tensor.
struct TensorOverride {
    enum class Scope : std::uint8_t { Element, All, NonFinite };

    std::string tensorName;
    IterationPath iteration;
    Scope scope = Scope::Element;
    /// Used only with `Scope::Element`.
    Shape coordinates;
    /// The unparsed value, as the user entered it.
    std::string valueText;

    bool operator==(const TensorOverride&) const = default;
    /// Returns text such as "x[0,3] = 1.5".
    std::string toText() const;
};

using OverridesByValue = std::map<ValueId, std::vector<TensorOverride>>;

/// Throws if an override names a tensor that `model` lacks, or could have no effect.
OverridesByValue resolveOverrides(const Model& model, const std::vector<TensorOverride>& overrides);

/// Returns `value` with the overrides for `iteration` applied. Other overrides are ignored.
RuntimeValue withOverrides(const RuntimeValue& value, const std::vector<TensorOverride>& overrides,
                           const IterationPath& iteration);

}  // namespace opscope
