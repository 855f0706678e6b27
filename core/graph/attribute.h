#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/graph/value_type.h"
#include "core/graph/weight.h"

namespace opscope {

/// Indices into a Model's vectors, unique across all of its graphs.
using NodeId = std::int32_t;
using ValueId = std::int32_t;
using GraphId = std::int32_t;
constexpr std::int32_t noId = -1;

struct Subgraph {
    GraphId graph;
};

/// An attribute of a type that no supported operator uses, kept for display.
struct OpaqueAttribute {
    std::string description;
};

using AttributeValue = std::variant<Index, float, std::string, std::vector<Index>, std::vector<float>,
                                    std::vector<std::string>, WeightPtr, Subgraph, ValueType, OpaqueAttribute>;

struct Attribute {
    std::string name;
    AttributeValue value;
};

/// Formats `value` for display. Long lists are truncated.
std::string formatAttribute(const AttributeValue& value);

}  // namespace opscope
