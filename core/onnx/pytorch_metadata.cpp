#include "core/onnx/pytorch_metadata.h"

#include <absl/strings/str_split.h>

namespace opscope {

std::string parseNamespaceScope(std::string_view text) {
    // Example: ": Model/layer1: Sequential/layer1.0: Block/relu: aten.relu.default". A name may repeat its parent's.
    std::string scope = "/";
    std::string_view parent;
    for (const std::string_view entry : absl::StrSplit(text.substr(0, text.rfind('/') + 1), '/')) {
        const std::string_view name = entry.substr(0, entry.find(": "));
        if (name.empty()) continue;
        const bool repeatsParent =
            !parent.empty() && name.starts_with(parent) && name.size() > parent.size() && name[parent.size()] == '.';
        scope.append(name.substr(repeatsParent ? parent.size() + 1 : 0)).push_back('/');
        parent = name;
    }
    return scope;
}

}  // namespace opscope
