#include "core/support/file_extension.h"

#include <absl/strings/ascii.h>

namespace opscope {

std::string getExtension(const std::filesystem::path& path) {
    return absl::AsciiStrToLower(path.extension().string());
}

}  // namespace opscope
