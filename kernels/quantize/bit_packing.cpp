#include "kernels/quantize/bit_packing.h"

#include <bit>

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

/// Returns a tensor like `input` with `type` and `length` along `axis`. `convertRow` fills the zeroed bytes of each
/// row.
Tensor convertRows(const Tensor& input, Index axis, ElementType type, Index length,
                   FunctionRef<void(const std::uint8_t*, std::uint8_t*)> convertRow) {
    const Shape order = Shape::makeAxes(input.rank()).withoutAxis(axis) + Shape{axis};
    Tensor output(type, input.shape().withValue(axis, length), order);
    if (output.size() == 0) return output;
    const Tensor rows = toContiguous(input.permute(order));
    const Index inputRowBytes = input.shape()[axis] * getByteWidth(input.type());
    const Index outputRowBytes = length * getByteWidth(type);
    std::fill_n(output.data(), output.getByteCount(), std::byte{});
    parallelFor(output.size() / length, inputRowBytes + outputRowBytes, [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row)
            convertRow(rows.data<std::uint8_t>() + row * inputRowBytes,
                       output.data<std::uint8_t>() + row * outputRowBytes);
    });
    return output;
}

void writeBits(std::uint8_t* bytes, Index firstBit, std::uint64_t value) {
    bytes += firstBit / 8;
    *bytes |= static_cast<std::uint8_t>(value << firstBit % 8);
    for (value >>= 8 - firstBit % 8; value != 0; value >>= 8) *++bytes = static_cast<std::uint8_t>(value);
}

std::uint64_t readBits(const std::uint8_t* bytes, Index firstBit, Index bitCount) {
    bytes += firstBit / 8;
    std::uint64_t value = *bytes >> firstBit % 8;
    for (Index shift = 8 - firstBit % 8; shift < bitCount; shift += 8) value |= std::uint64_t{*++bytes} << shift;
    return value & ((std::uint64_t{1} << bitCount) - 1);
}

}  // namespace

PackingFormat::PackingFormat(Index radix, Index groupSize) : radix_(radix), groupSize_(groupSize) {
    if (radix < 2 || radix > 256) fail("radix is {}, but must be from 2 to 256", radix);
    if (groupSize < 1) fail("group_size is {}, but must be positive", groupSize);
    for (Index digit = 0; digit < groupSize; ++digit)
        if (__builtin_mul_overflow(groupValueCount_, radix, &groupValueCount_))
            fail("radix {} to the power of group_size {} does not fit in int64", radix, groupSize);
    groupBits_ = std::bit_width(static_cast<std::uint64_t>(groupValueCount_ - 1));
}

Index PackingFormat::countWords(Index codeCount, ElementType wordType) const {
    if (wordType != ElementType::UInt8 && wordType != ElementType::UInt32)
        fail("the packed type is {}, but must be uint8 or uint32", getTypeName(wordType));
    if (!Shape{codeCount}.isValid()) fail("count is {}, which is not a valid dimension", codeCount);
    return ceilDiv(ceilDiv(codeCount, groupSize_) * groupBits_, getBitWidth(wordType));
}

Tensor PackingFormat::pack(const Tensor& codes, Index axis, ElementType wordType) const {
    if (codes.type() != ElementType::UInt8) fail("the input is {}, but must be uint8", describe(codes));
    axis = resolveAxis(axis, codes.rank());
    const Index codeCount = codes.shape()[axis];
    const auto packRow = [&](const std::uint8_t* row, std::uint8_t* bytes) {
        for (Index group = 0; group * groupSize_ < codeCount; ++group) {
            Index value = 0;
            for (Index index = std::min((group + 1) * groupSize_, codeCount); index-- > group * groupSize_;) {
                if (row[index] >= radix_) fail("the code {} is not below the radix {}", row[index], radix_);
                value = value * radix_ + row[index];
            }
            writeBits(bytes, group * groupBits_, value);
        }
    };
    return convertRows(codes, axis, wordType, countWords(codeCount, wordType), packRow);
}

Tensor PackingFormat::unpack(const Tensor& words, Index axis, Index codeCount) const {
    axis = resolveAxis(axis, words.rank());
    if (const Index wordCount = countWords(codeCount, words.type()); wordCount != words.shape()[axis])
        fail("count {} needs {} words along axis {}, but the input is {}", codeCount, wordCount, axis, describe(words));
    const auto unpackRow = [&](const std::uint8_t* bytes, std::uint8_t* row) {
        for (Index group = 0; group * groupSize_ < codeCount; ++group) {
            auto value = static_cast<Index>(readBits(bytes, group * groupBits_, groupBits_));
            if (value >= groupValueCount_)
                fail("the packed group {} is not below radix {} to the power of group_size {}", value, radix_,
                     groupSize_);
            for (Index index = group * groupSize_; index < std::min((group + 1) * groupSize_, codeCount); ++index) {
                row[index] = static_cast<std::uint8_t>(value % radix_);
                value /= radix_;
            }
        }
    };
    return convertRows(words, axis, ElementType::UInt8, codeCount, unpackRow);
}

}  // namespace opscope::kernels
