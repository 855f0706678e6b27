#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace onnx {
class AttributeProto;
class NodeProto;
}  // namespace onnx

namespace opscope {

/// Protobuf's limit of 2 GB, minus a reserve for the graph.
constexpr Index maxInlineWeightBytes = (Index{2} << 30) - (Index{64} << 20);

/// Saves `model`, as text if `path` ends in .onnxtxt. If the weights exceed `maxInlineBytes` in total, they are written
/// to `path` + ".data"; throws if that is one of the model's own files. Returns the files written.
std::vector<std::filesystem::path> saveOnnx(const Model& model, const std::filesystem::path& path,
                                            Index maxInlineBytes = maxInlineWeightBytes);

namespace onnx_format {
void writeAttribute(const Model& model, const Attribute& attribute, onnx::AttributeProto& proto);
/// Returns `node` with its values named by position. Unless `includesSubgraphs`, its subgraphs are left empty.
onnx::NodeProto toPositionalNodeProto(const Model& model, const Node& node, bool includesSubgraphs);
}  // namespace onnx_format

}  // namespace opscope
