#include "kernels/tensor/error.h"

namespace opscope {

std::string getErrorMessage(const std::exception& error) {
    const bool isTooLarge =
        dynamic_cast<const std::bad_alloc*>(&error) || dynamic_cast<const std::length_error*>(&error);
    return isTooLarge ? "out of memory" : error.what();
}

std::string detail::vformat(std::string_view pattern, std::format_args arguments) {
    return std::vformat(pattern, arguments);
}

}  // namespace opscope
