#include "core/io/text_file.h"

#include <limits>

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "kernels/tensor/error.h"

namespace opscope {

std::string decodeText(std::string bytes) {
    UErrorCode status = U_ZERO_ERROR;
    std::int32_t markLength = 0;
    const char* encoding =
        ucnv_detectUnicodeSignature(bytes.data(), std::min<std::size_t>(bytes.size(), 4), &markLength, &status);
    bytes.erase(0, markLength);
    if (!encoding || std::string_view(encoding) == "UTF-8") return bytes;
    // ICU's lengths are int32, and UTF-8 may take 1.5 times the bytes.
    if (bytes.size() > std::numeric_limits<std::int32_t>::max() / 2)
        fail("{} text is limited to 1 GB; save it as UTF-8", std::string_view(encoding));
    std::string text;
    icu::UnicodeString(bytes.data(), static_cast<std::int32_t>(bytes.size()), encoding).toUTF8String(text);
    return text;
}

}  // namespace opscope
