#include "core/tensor_io/image_container.h"

#include "core/io/binary_fields.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

/// Skips each segment by its length, since one may hold a thumbnail with its own end marker.
bool hasJpegEndMarker(std::string_view bytes) {
    constexpr std::uint64_t endOfImage = 0xD9;
    for (std::size_t offset = 2; (offset = bytes.find('\xff', offset)) != bytes.npos;) {
        const std::uint64_t marker = readUnsigned(bytes, offset + 1, 1);
        if (marker == endOfImage) return true;
        // Stuffed and fill bytes and restart markers have no length.
        const bool hasLength = marker >= 0xC0 && marker != 0xFF && (marker < 0xD0 || marker > 0xD8);
        offset += hasLength ? 2 + readUnsigned(bytes, offset + 2, 2, std::endian::big) : 1;
    }
    return false;
}

/// Only the first frame is decoded.
bool hasCompleteGifFrame(std::string_view bytes) {
    const auto getPaletteBytes = [&](std::size_t flagsOffset) {
        const std::uint64_t flags = readUnsigned(bytes, flagsOffset, 1);
        return (flags & 0x80) != 0 ? std::size_t{6} << (flags & 7) : 0;
    };
    for (std::size_t offset = 13 + getPaletteBytes(10); offset < bytes.size();) {
        const bool isFrame = bytes[offset] == ',';
        // A frame has a descriptor, a palette and a code size before its sub-blocks; an extension has a label.
        offset += isFrame ? 11 + getPaletteBytes(offset + 9) : 2;
        while (const std::uint64_t blockBytes = readUnsigned(bytes, offset, 1)) offset += 1 + blockBytes;
        if (++offset <= bytes.size() && isFrame) return true;
    }
    return false;
}

bool hasAllBmpRows(std::string_view bytes) {
    const std::uint64_t pixelOffset = readUnsigned(bytes, 10, 4);
    if (pixelOffset > bytes.size()) return false;
    const std::uint64_t pixelBytes = bytes.size() - pixelOffset;
    // OS/2's 12-byte header has 16-bit sizes and no compression field.
    const std::size_t sizeBytes = readUnsigned(bytes, 14, 4) == 12 ? 2 : 4;
    const std::uint64_t compression = sizeBytes == 4 ? readUnsigned(bytes, 30, 4) : 0;
    if (compression == 1 || compression == 2) return pixelBytes >= readUnsigned(bytes, 34, 4);
    const std::uint64_t rowBits = readUnsigned(bytes, 18, sizeBytes) * readUnsigned(bytes, 20 + 2 * sizeBytes, 2);
    const Index height = static_cast<std::int32_t>(readUnsigned(bytes, 18 + sizeBytes, sizeBytes));
    return rowBits == 0 || static_cast<Index>(pixelBytes / ((rowBits + 31) / 32 * 4)) >= std::abs(height);
}

bool isPngFile(std::string_view bytes) {
    return bytes.starts_with("\x89PNG");
}

bool isWebpFile(std::string_view bytes) {
    return bytes.starts_with("RIFF") && bytes.substr(0, 12).ends_with("WEBP");
}

/// Returns the data of the first complete chunk of type `type`.
std::optional<std::string_view> findPngChunk(std::string_view bytes, std::string_view type) {
    constexpr std::size_t framingBytes = 12;
    for (std::size_t offset = 8; offset + framingBytes <= bytes.size();) {
        const std::uint64_t size = readUnsigned(bytes, offset, 4, std::endian::big);
        if (bytes.substr(offset + 4, 4) == type) return bytes.substr(offset + 8, size);
        offset += framingBytes + size;
    }
    return std::nullopt;
}

/// Returns the orientation, from 1 to 8; 1 if the tag is absent or invalid.
std::uint64_t readExifOrientation(std::string_view exif) {
    if (constexpr std::string_view prefix("Exif\0\0", 6); exif.starts_with(prefix)) exif.remove_prefix(prefix.size());
    const std::endian order = exif.starts_with("MM") ? std::endian::big : std::endian::little;
    const auto readField = [&](std::size_t offset, std::size_t size) {
        return readUnsigned(exif, offset, size, order);
    };
    constexpr std::uint64_t orientationTag = 0x0112;
    constexpr std::uint64_t longType = 4;
    const std::uint64_t directory = readField(4, 4);
    for (std::uint64_t index = 0; index < readField(directory, 2); ++index) {
        const std::uint64_t entry = directory + 2 + 12 * index;
        if (readField(entry, 2) != orientationTag) continue;
        const std::uint64_t orientation = readField(entry + 8, readField(entry + 2, 2) == longType ? 4 : 2);
        return orientation >= 1 && orientation <= 8 ? orientation : 1;
    }
    return 1;
}

}  // namespace

void requireCompleteImage(std::string_view bytes) {
    const auto requireComplete = [&](bool isComplete, std::string_view format) {
        if (!isComplete) fail("the {} file is truncated at byte {}; get the file again", format, bytes.size());
    };
    if (bytes.starts_with("\xff\xd8")) requireComplete(hasJpegEndMarker(bytes), "JPEG");
    if (bytes.starts_with("GIF8")) requireComplete(hasCompleteGifFrame(bytes), "GIF");
    if (bytes.starts_with("BM")) requireComplete(hasAllBmpRows(bytes), "BMP");
    if (isPngFile(bytes)) requireComplete(findPngChunk(bytes, "IEND").has_value(), "PNG");
    if (isWebpFile(bytes)) requireComplete(readUnsigned(bytes, 4, 4) + 8 <= bytes.size(), "WebP");
}

std::string_view findExifChunk(std::string_view bytes) {
    if (isPngFile(bytes)) return findPngChunk(bytes, "eXIf").value_or("");
    const std::optional<RiffChunk> chunk = isWebpFile(bytes) ? findRiffChunk(bytes, "EXIF") : std::nullopt;
    return chunk ? bytes.substr(chunk->dataOffset, chunk->size) : "";
}

Tensor applyExifOrientation(const Tensor& pixels, std::string_view exif) {
    const std::uint64_t orientation = readExifOrientation(exif);
    // 1 to 4 are: unchanged, mirrored, rotated by 180 degrees, flipped. 5 to 8 are the same after a transpose.
    Tensor upright = orientation > 4 ? pixels.permute({1, 0, 2}) : pixels;
    const std::uint64_t flips = (orientation - 1) % 4;
    if (flips == 1 || flips == 2) upright = kernels::flip(upright, 1);
    if (flips == 2 || flips == 3) upright = kernels::flip(upright, 0);
    return kernels::toContiguous(upright);
}

}  // namespace opscope
