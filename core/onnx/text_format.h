#pragma once

#include <onnx/onnx_pb.h>

#include "core/io/source_file.h"

/// ".onnxtxt" names two formats: protobuf's text format, and ONNX's own syntax.
namespace opscope::onnx_format {

/// Parses `file` in either format.
void parseText(const SourceFile& file, onnx::ModelProto& model);

/// Returns protobuf's text format, since ONNX's own printer rounds floats and omits the data of several types.
std::string toText(const onnx::ModelProto& model);

}  // namespace opscope::onnx_format
