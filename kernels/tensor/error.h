#pragma once

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>

namespace opscope {

/// An error in user input. The message says what was found and what was expected.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Returns a user-facing message. std::bad_alloc and std::length_error are reported as out of memory.
std::string getErrorMessage(const std::exception& error);

namespace detail {
// Out of line, since std::vformat adds seconds to every file that instantiates it.
std::string vformat(std::string_view pattern, std::format_args arguments);
}  // namespace detail

template <typename... Args>
std::string formatText(std::format_string<const Args&...> pattern, const Args&... arguments) {
    return detail::vformat(pattern.get(), std::make_format_args(arguments...));
}

template <typename... Args>
[[noreturn]] void fail(std::format_string<const Args&...> pattern, const Args&... arguments) {
    throw Error(formatText(pattern, arguments...));
}

/// Returns `toText` of each of the `items`, joined with `separator`.
template <typename Range, typename ToText>
std::string joinText(const Range& items, std::string_view separator, ToText toText) {
    std::string text;
    bool isFirst = true;
    for (const auto& item : items) {
        if (!isFirst) text += separator;
        text += toText(item);
        isFirst = false;
    }
    return text;
}

}  // namespace opscope
