#include "kernels/quantize/gguf_formats.h"

#include <bit>
#include <cmath>
#include <cstring>

#include <Eigen/Core>

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/quantize/gguf_codebooks.h"
#include "kernels/tensor/error.h"

// Each decoder returns one element of a block. Its integer literals are the byte offsets of the format's fields. The
// specification requires float32 arithmetic, so the order of the multiplications matters.
namespace opscope::kernels {
namespace {

using Bytes = const std::uint8_t*;

template <typename T>
T readField(Bytes bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    return value;
}

float convertHalf(int bits) {
    return Eigen::numext::bit_cast<Eigen::half>(static_cast<std::uint16_t>(bits));
}

float readHalf(Bytes bytes) {
    return convertHalf(readField<std::uint16_t>(bytes));
}

/// Codes are interleaved in runs of `RunBytes` bytes: first the lowest `Bits` bits of each byte, then the next bits.
template <int Bits, int RunBytes = 1>
int readCode(Bytes bytes, int index) {
    constexpr int runLength = RunBytes * 8 / Bits;
    const int offset = index % runLength;
    return bytes[index / runLength * RunBytes + offset % RunBytes] >> (offset / RunBytes * Bits) & ((1 << Bits) - 1);
}

int readQ5Code(Bytes bytes, int index) {
    return readCode<4, 16>(bytes + 4, index) | readCode<1>(bytes, index) << 4;
}

float decodeQ4Symmetric(Bytes block, int index) {
    return readHalf(block) * (readCode<4, 16>(block + 2, index) - 8);
}

float decodeQ4Affine(Bytes block, int index) {
    return readHalf(block) * readCode<4, 16>(block + 4, index) + readHalf(block + 2);
}

float decodeQ5Symmetric(Bytes block, int index) {
    return readHalf(block) * (readQ5Code(block + 2, index) - 16);
}

float decodeQ5Affine(Bytes block, int index) {
    return readHalf(block) * readQ5Code(block + 4, index) + readHalf(block + 2);
}

template <int CodeOffset>
float decodeQ8(Bytes block, int index) {
    return readHalf(block) * readField<std::int8_t>(block + CodeOffset + index);
}

float decodeQ8K(Bytes block, int index) {
    return readField<float>(block) * readField<std::int8_t>(block + 4 + index);
}

float decodeQ2K(Bytes block, int index) {
    const int factors = block[index / 16];
    return readHalf(block + 80) * (factors & 15) * readCode<2, 32>(block + 16, index) -
           readHalf(block + 82) * (factors >> 4);
}

float decodeQ3K(Bytes block, int index) {
    const int scale = readCode<4, 8>(block + 96, index / 16) | readCode<2, 4>(block + 104, index / 16) << 4;
    const int code = readCode<2, 32>(block + 32, index) | readCode<1, 32>(block, index) << 2;
    return readHalf(block + 108) * (scale - 32) * (code - 4);
}

/// Q4_K and Q5_K hold eight 6-bit scales and eight 6-bit minimums in 12 bytes.
float applyKScales(Bytes block, int index, int code) {
    const int group = index / 32;
    const auto readFactor = [&](int fieldIndex) {
        const int byte = block[4 + 4 * fieldIndex + group % 4];
        return group < 4 ? byte & 63 : readCode<4, 4>(block + 12, 4 * fieldIndex + group % 4) | byte >> 6 << 4;
    };
    return readHalf(block) * readFactor(0) * code - readHalf(block + 2) * readFactor(1);
}

float decodeQ4K(Bytes block, int index) {
    return applyKScales(block, index, readCode<4, 32>(block + 16, index));
}

float decodeQ5K(Bytes block, int index) {
    return applyKScales(block, index, readCode<4, 32>(block + 48, index) | readCode<1, 32>(block + 16, index) << 4);
}

float decodeQ6K(Bytes block, int index) {
    const int code = readCode<4, 64>(block, index) | readCode<2, 32>(block + 128, index) << 4;
    return readHalf(block + 208) * readField<std::int8_t>(block + 192 + index / 16) * (code - 32);
}

/// The eighth sign of a 7-bit field gives even parity.
int appendParityBit(unsigned signs) {
    signs &= 127;
    return static_cast<int>(signs) | std::popcount(signs) % 2 << 7;
}

float getSign(int signs, int index) {
    return (signs >> index % 8 & 1) != 0 ? -1.F : 1.F;
}

float decodeIq2Entry(Bytes block, int index, int scale, int entry, int signs) {
    const float magnitude = gguf::iq2Levels[entry >> (index % 8 * 2) & 3];
    return readHalf(block) * (0.5F + scale) * 0.25F * magnitude * getSign(signs, index);
}

float decodeIq2Xxs(Bytes block, int index) {
    const Bytes group = block + 2 + index / 32 * 8;
    const auto word = readField<std::uint32_t>(group + 4);
    const int lane = index / 8 % 4;
    return decodeIq2Entry(block, index, word >> 28, gguf::iq2XxsCodebook[group[lane]],
                          appendParityBit(word >> 7 * lane));
}

float decodeIq2Xs(Bytes block, int index) {
    const auto word = readField<std::uint16_t>(block + 2 + index / 8 * 2);
    return decodeIq2Entry(block, index, readCode<4>(block + 66, index / 16), gguf::iq2XsCodebook[word & 511],
                          appendParityBit(word >> 9));
}

float decodeIq2S(Bytes block, int index) {
    const int row = block[2 + index / 8] | readCode<2>(block + 66, index / 8) << 8;
    return decodeIq2Entry(block, index, readCode<4>(block + 74, index / 16), gguf::iq2SCodebook[row],
                          block[34 + index / 8]);
}

float decodeIq3Xxs(Bytes block, int index) {
    const auto word = readField<std::uint32_t>(block + 66 + index / 32 * 4);
    const float magnitude = gguf::iq3XxsLevels[gguf::iq3XxsCodebook[block[2 + index / 4]] >> (index % 4 * 4) & 7];
    return readHalf(block) * (0.5F + (word >> 28)) * 0.5F * magnitude *
           getSign(appendParityBit(word >> (index / 8 % 4 * 7)), index);
}

float decodeIq3S(Bytes block, int index) {
    const int row = block[2 + index / 4] | readCode<1>(block + 66, index / 4) << 8;
    const int magnitude = 2 * (gguf::iq3SCodebook[row] >> (index % 4 * 4) & 7) + 1;
    return readHalf(block) * (2 * readCode<4>(block + 106, index / 32) + 1) * magnitude *
           getSign(block[74 + index / 8], index);
}

float decodeIq1Entry(float blockScale, int index, int scale, int row, bool isOffsetNegative) {
    const int level = (gguf::iq1Codebook[row] >> (index % 8 * 2) & 3) - 1;
    return blockScale * (2 * (scale & 7) + 1) * (level + (isOffsetNegative ? -0.125F : 0.125F));
}

float decodeIq1S(Bytes block, int index) {
    const auto word = readField<std::uint16_t>(block + 34 + index / 32 * 2);
    const int row = block[2 + index / 8] | (word >> (index / 8 % 4 * 3) & 7) << 8;
    return decodeIq1Entry(readHalf(block), index, word >> 12, row, word >> 15 != 0);
}

float decodeIq1M(Bytes block, int index) {
    // The block's float16 scale is spread over the top nibbles of the four words of group scales.
    int halfBits = 0;
    for (int word = 0; word < 4; ++word) halfBits |= block[49 + 2 * word] >> 4 << 4 * word;
    const int scale = readField<std::uint16_t>(block + 48 + index / 64 * 2) >> (index / 16 % 4 * 3);
    const int nibble = readCode<4>(block + 32, index / 8);
    return decodeIq1Entry(convertHalf(halfBits), index, scale, block[index / 8] | (nibble & 7) << 8, nibble >= 8);
}

float decodeIq4Nl(Bytes block, int index) {
    return readHalf(block) * gguf::iq4Levels[readCode<4, 16>(block + 2, index)];
}

float decodeIq4Xs(Bytes block, int index) {
    const int scale = readCode<4>(block + 4, index / 32) | readCode<2>(block + 2, index / 32) << 4;
    return readHalf(block) * (scale - 32) * gguf::iq4Levels[readCode<4, 16>(block + 8, index)];
}

/// Each byte is a base-3 fraction in fixed point. The digits are interleaved in runs of 32, 16 and 4 bytes.
float decodeTq1(Bytes block, int index) {
    constexpr std::array powersOfThree{1, 3, 9, 27, 81};
    const int runStart = index < 160 ? 0 : index < 240 ? 32 : 48;
    const int runBytes = index < 160 ? 32 : index < 240 ? 16 : 4;
    const int offset = index - 5 * runStart;
    const int fraction = block[runStart + offset % runBytes] * powersOfThree[offset / runBytes] & 255;
    return readHalf(block + 52) * ((3 * fraction >> 8) - 1);
}

float decodeTq2(Bytes block, int index) {
    return readHalf(block + 64) * (readCode<2, 32>(block, index) - 1);
}

/// Returns twice the value of a float4e2m1 `code`, without a negative zero.
int getDoubledFloat4(int code) {
    constexpr std::array magnitudes{0, 1, 2, 3, 4, 6, 8, 12};
    return code < 8 ? magnitudes[code] : -magnitudes[code - 8];
}

float decodeMxfp4(Bytes block, int index) {
    return std::ldexp(1.F, block[0] - 128) * getDoubledFloat4(readCode<4, 16>(block + 1, index));
}

/// The scales are unsigned float8e4m3, and the NaN code means 0.
float decodeNvfp4(Bytes block, int index) {
    const int code = block[index / 16];
    const int exponent = code >> 3 & 15;
    const int mantissa = code == 127 ? 0 : (code & 7) + (exponent > 0 ? 8 : 0);
    return std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - 11) *
           getDoubledFloat4(readCode<4, 8>(block + 4, index));
}

float decodeQ1(Bytes block, int index) {
    return readCode<1>(block + 2, index) != 0 ? readHalf(block) : -readHalf(block);
}

float decodeQ2(Bytes block, int index) {
    return readHalf(block) * (readCode<2>(block + 2, index) - 1);
}

constexpr auto formats = std::to_array<GgufFormat>({
    {"gguf:q4_0", 32, 18, decodeQ4Symmetric}, {"gguf:q4_1", 32, 20, decodeQ4Affine},
    {"gguf:q5_0", 32, 22, decodeQ5Symmetric}, {"gguf:q5_1", 32, 24, decodeQ5Affine},
    {"gguf:q8_0", 32, 34, decodeQ8<2>},       {"gguf:q8_1", 32, 36, decodeQ8<4>},
    {"gguf:q2_k", 256, 84, decodeQ2K},        {"gguf:q3_k", 256, 110, decodeQ3K},
    {"gguf:q4_k", 256, 144, decodeQ4K},       {"gguf:q5_k", 256, 176, decodeQ5K},
    {"gguf:q6_k", 256, 210, decodeQ6K},       {"gguf:q8_k", 256, 292, decodeQ8K},
    {"gguf:iq2_xxs", 256, 66, decodeIq2Xxs},  {"gguf:iq2_xs", 256, 74, decodeIq2Xs},
    {"gguf:iq2_s", 256, 82, decodeIq2S},      {"gguf:iq3_xxs", 256, 98, decodeIq3Xxs},
    {"gguf:iq3_s", 256, 110, decodeIq3S},     {"gguf:iq1_s", 256, 50, decodeIq1S},
    {"gguf:iq1_m", 256, 56, decodeIq1M},      {"gguf:iq4_nl", 32, 18, decodeIq4Nl},
    {"gguf:iq4_xs", 256, 136, decodeIq4Xs},   {"gguf:tq1_0", 256, 54, decodeTq1},
    {"gguf:tq2_0", 256, 66, decodeTq2},       {"gguf:mxfp4", 32, 17, decodeMxfp4},
    {"gguf:nvfp4", 64, 36, decodeNvfp4},      {"gguf:q1_0", 128, 18, decodeQ1},
    {"gguf:q2_0", 64, 18, decodeQ2},
});

}  // namespace

const GgufFormat& requireGgufFormat(std::string_view name) {
    const auto* format = std::ranges::find(formats, name, &GgufFormat::name);
    if (format == formats.end())
        fail("format is \"{}\", but must be one of {}", name,
             joinText(formats, ", ", [](const GgufFormat& entry) { return entry.name; }));
    return *format;
}

Tensor decodeGgufBlocks(const GgufFormat& format, const Tensor& bytes, const Shape& shape) {
    const Index blockCount = shape.getElementCount() / format.blockElementCount;
    if (shape.empty() || shape.back() % format.blockElementCount != 0)
        fail("the last dimension of shape {} must be a multiple of {}, the block size of {}", toString(shape),
             format.blockElementCount, format.name);
    const Shape expectedShape{blockCount * format.blockByteCount};
    if (bytes.type() != ElementType::UInt8 || bytes.shape() != expectedShape)
        fail("the input is {}, but shape {} in {} needs {}", describe(bytes), toString(shape), format.name,
             describe(ElementType::UInt8, expectedShape));
    const Tensor blocks = toContiguous(bytes);
    Tensor result(ElementType::Float32, shape);
    parallelFor(blockCount, format.blockElementCount * 4, [&](Index begin, Index end) {
        float* output = result.data<float>() + begin * format.blockElementCount;
        for (Index block = begin; block < end; ++block)
            for (int index = 0; index < format.blockElementCount; ++index)
                *output++ = format.decodeElement(blocks.data<std::uint8_t>() + block * format.blockByteCount, index);
    });
    return result;
}

}  // namespace opscope::kernels
