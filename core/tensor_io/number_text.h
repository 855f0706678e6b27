#pragma once

#include <optional>
#include <string_view>

#include "kernels/tensor/tensor.h"

namespace opscope {

struct Number {
    double value = 0;
    /// The absolute value if the text is an integer, since a double would lose digits.
    std::optional<std::uint64_t> magnitude;
};

/// Parses a decimal number, NaN, Inf, true or false, independent of the locale. Returns nullopt for other text.
std::optional<Number> parseNumber(std::string_view text);

/// Collects numbers for a tensor of one element type.
class NumberBuffer {
public:
    NumberBuffer(ElementType type, Index capacity);

    /// Throws unless the element type can represent `number`; a float is rounded.
    void append(const Number& number);
    /// Returns a 1-D tensor.
    Tensor toTensor() const;

private:
    void requireFloatInRange(double value);

    ElementType type_;
    bool isInteger_;
    /// Float64, or for an integer type the 64-bit type of the same signedness.
    Tensor values_;
    Index count_ = 0;
    /// The largest magnitude that is known to be in the float type's range.
    double verifiedMagnitude_ = 0;
};

/// Parses `text` as a scalar tensor. Throws unless `type` can represent the value; a float is rounded.
Tensor parseElement(std::string_view text, ElementType type);

/// Parses typed or pasted numbers as [rows, columns]; use `readTable` for files. The delimiter is a comma, semicolon,
/// tab or space. Brackets and a header row are skipped. If the delimiter is a semicolon or tab, a comma is a decimal
/// mark.
Tensor parseTable(std::string_view text, ElementType type);

/// Returns tab-separated text with the last axis along each line, for pasting into a spreadsheet.
std::string formatTensorAsTsv(const Tensor& tensor);

/// Converts `source` to `targetType`. Floats may be rounded, as NumPy users seldom choose a float width deliberately.
/// Returns a null tensor if any other value would change.
Tensor tryConvertExactly(const Tensor& source, ElementType targetType);

}  // namespace opscope
