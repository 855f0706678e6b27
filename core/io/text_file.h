#pragma once

#include <string>

namespace opscope {

/// Converts from the encoding that a byte order mark declares to UTF-8, and removes the mark. Other text is unchanged.
std::string decodeText(std::string bytes);

}  // namespace opscope
