#pragma once

#include "core/export/to_onnx.h"
#include "core/runtime/trace.h"

namespace opscope {

/// Returns the subgraph that computes the tensors `to` from the tensors `from` and any model inputs that it also needs.
/// If `to` is empty, the subgraph ends at the model outputs that depend on `from`. `trace`, if not null, supplies the
/// types that cannot be inferred.
SubgraphSpec selectSubgraph(const Model& model, const std::vector<std::string>& from,
                            const std::vector<std::string>& to, const Trace* trace);

/// Throws unless the main graph has a tensor or node called `name`.
ValueId resolveTensorName(const Model& model, const std::string& name);

}  // namespace opscope
