#pragma once

#include "core/graph/model.h"

/// Access to libonnx's operator schemas. The registry takes 11 ms to load, so running a model never queries it.
namespace opscope {

/// Returns the formal parameter name, such as "X" or "W", or `position` as a string if the schema has no name for it.
std::string getInputRole(const Node& node, std::size_t position);
std::string getOutputRole(const Node& node, std::size_t position);

/// Returns the ONNX documentation of the node's operator at its opset, as Markdown; empty if there is none.
std::string formatSchemaDocumentation(const Node& node);

/// Returns the output types of `node`; empty if libonnx has no inference function for it. `constants` has a null tensor
/// for each input whose value is unknown. Throws if inference finds an error.
std::vector<ValueType> inferTypesFromSchema(const Model& model, const Node& node,
                                            const std::vector<ValueType>& inputTypes,
                                            const std::vector<Tensor>& constants);

/// Throws unless the opset of `node` defines its operator with its attributes, `inputTypes` and `outputTypes`.
void requireSchemaAccepts(const Model& model, const Node& node, const std::vector<ValueType>& inputTypes,
                          const std::vector<ValueType>& outputTypes);

/// Removes the attributes of `node` that have their default value and do not exist in `opset`.
void dropUnsupportedDefaults(int opset, const Model& model, Node& node);

}  // namespace opscope
