#pragma once

#include <onnx/onnx_pb.h>

#include "core/io/source_file.h"

namespace opscope::onnx_format {

/// Each level of If or Loop nesting takes three messages.
constexpr int maxMessageDepth = 256;

/// The external-data key that marks a tensor whose data remains in the model file itself.
constexpr std::string_view inPlaceDataKey = "opscope.in_place";

/// Parses `file` into `model`, skipping the data of large tensors. Each such tensor gets external data entries instead:
/// `inPlaceDataKey`, an offset and a length.
void parseModelLazily(const SourceFile& file, onnx::ModelProto& model);

}  // namespace opscope::onnx_format
