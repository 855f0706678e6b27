#pragma once

#include "core/runtime/profile.h"

namespace opscope {

/// Reads an ONNX Runtime profile and maps its times to the nodes of `model`. The ONNX Runtime optimizer names a fused
/// node after one of its nodes or tensors, and that node gets the time. Throws if no event matches a node.
Profile readOrtProfile(const Model& model, const std::filesystem::path& path);

}  // namespace opscope
