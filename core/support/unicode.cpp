#include "core/support/unicode.h"

#include <array>
#include <vector>

#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>
#include <utf8_validity.h>

#include "kernels/tensor/error.h"

namespace opscope {

Utf8Locale::Utf8Locale() {
    static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
}

Utf8Locale::~Utf8Locale() {
    uselocale(previous_);
}

std::wstring fromUtf8(std::string_view text) {
    if (!utf8_range::IsStructurallyValid(text)) fail("the string \"{}\" is not valid UTF-8", text);
    const icu::UnicodeString decoded = icu::UnicodeString::fromUTF8(text);
    std::vector<UChar32> codePoints(decoded.countChar32());
    UErrorCode status = U_ZERO_ERROR;
    decoded.toUTF32(codePoints.data(), static_cast<std::int32_t>(codePoints.size()), status);
    return {codePoints.begin(), codePoints.end()};
}

std::string toUtf8(std::wstring_view text) {
    std::string encoded;
    for (const wchar_t character : text) {
        std::array<std::uint8_t, U8_MAX_LENGTH> bytes{};
        int byteCount = 0;
        bool isInvalid = false;
        U8_APPEND(bytes, byteCount, U8_MAX_LENGTH, character, isInvalid);
        if (isInvalid)
            fail("a string contains the invalid Unicode code point {:#x}", static_cast<std::uint32_t>(character));
        encoded.append(bytes.begin(), bytes.begin() + byteCount);
    }
    return encoded;
}

std::string convertCase(std::string_view text, bool isUpper) {
    std::wstring wide = fromUtf8(text);
    for (wchar_t& character : wide)
        character = static_cast<wchar_t>(isUpper ? u_toupper(character) : u_tolower(character));
    return toUtf8(wide);
}

}  // namespace opscope
