#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

namespace opscope {

/// Reads an unsigned integer of up to 8 bytes. Bytes past the end of `bytes` count as zero.
inline std::uint64_t readUnsigned(std::string_view bytes, std::size_t offset, std::size_t byteCount,
                                  std::endian order = std::endian::little) {
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < byteCount; ++index) {
        const std::size_t position = offset + (order == std::endian::big ? index : byteCount - 1 - index);
        value = value << 8 | (position < bytes.size() ? static_cast<unsigned char>(bytes[position]) : 0);
    }
    return value;
}

struct RiffChunk {
    std::size_t dataOffset = 0;
    /// The declared size, which may exceed the file size.
    std::uint64_t size = 0;
};

/// Finds a top-level chunk of a WAV or WebP file.
inline std::optional<RiffChunk> findRiffChunk(std::string_view bytes, std::string_view id) {
    const std::endian order = bytes.starts_with("RIFX") ? std::endian::big : std::endian::little;
    for (std::size_t offset = 12; offset + 8 <= bytes.size();) {
        const RiffChunk chunk{offset + 8, readUnsigned(bytes, offset + 4, 4, order)};
        if (bytes.substr(offset, 4) == id) return chunk;
        offset = chunk.dataOffset + chunk.size + chunk.size % 2;
    }
    return std::nullopt;
}

}  // namespace opscope
