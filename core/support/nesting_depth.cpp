#include "core/support/nesting_depth.h"

#include <algorithm>

#include "kernels/tensor/error.h"

namespace opscope {

void checkNestingDepth(std::string_view text, int maxDepth) {
    int depth = 0;
    for (std::size_t position = 0; position < text.size(); ++position) {
        switch (text[position]) {
            case '(':
            case '[':
            case '{':
                if (++depth > maxDepth) fail("brackets are nested more than {} levels deep", maxDepth);
                break;
            case ')':
            case ']':
            case '}': depth = std::max(depth - 1, 0); break;
            case '#': position = std::min(text.find('\n', position), text.size()); break;
            case '"':
                for (++position; position < text.size() && text[position] != '"'; ++position)
                    position += text[position] == '\\' ? 1 : 0;
                break;
            default: break;
        }
    }
}

}  // namespace opscope
