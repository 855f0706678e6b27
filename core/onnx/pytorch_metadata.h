#pragma once

#include <string>
#include <string_view>

namespace opscope {

/// Converts the "namespace" metadata of PyTorch's exporter to a module path such as "/encoder/layer.0/".
std::string parseNamespaceScope(std::string_view text);

}  // namespace opscope
