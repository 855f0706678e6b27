#pragma once

#include <string_view>

namespace opscope {

/// Bounds the recursion of parsers and of traversals of their results. Paddle's deepest blocks need about 400.
constexpr int maxJsonDepth = 1000;

/// Throws if brackets outside quotes and # comments are nested deeper than `maxDepth`.
void checkNestingDepth(std::string_view text, int maxDepth = maxJsonDepth);

}  // namespace opscope
