#pragma once

#include <clocale>
#include <string>

namespace opscope {

/// Sets the calling thread's C locale to UTF-8 with a decimal point while in scope, regardless of the user's locale.
class Utf8Locale {
public:
    Utf8Locale();
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;
    ~Utf8Locale();

private:
    locale_t previous_;
};

// Both throw on invalid Unicode.
std::wstring fromUtf8(std::string_view text);
std::string toUtf8(std::wstring_view text);

std::string convertCase(std::string_view text, bool isUpper);

}  // namespace opscope
