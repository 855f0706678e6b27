#pragma once

#include <string>
#include <string_view>

namespace opscope {

/// An element of a string tensor: a pointer to the process's only copy of the text, which is never freed. Strings
/// therefore move and compare like any 8-byte element, and all-zero bits are the empty string.
class InternedString {
public:
    InternedString() = default;
    explicit InternedString(std::string_view text);

    std::string_view getView() const { return interned_ ? *interned_ : std::string_view(); }
    const char* getCString() const { return interned_ ? interned_->c_str() : ""; }
    bool operator==(const InternedString&) const = default;

private:
    const std::string* interned_ = nullptr;
};

}  // namespace opscope
