#include "core/inputs/audio_reader.h"

#include <absl/strings/match.h>
#include <re2/re2.h>
#include <sndfile.h>

#include "core/io/binary_fields.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

/// A program that writes to a pipe cannot know the size, and declares one just below 2 GB or 4 GB.
bool isPlaceholderSize(std::uint64_t size) {
    return (size >= 0x7FFF0000 && size <= 0x80000000) || (size >= 0xFFFF0000 && size <= 0xFFFFFFFF);
}

/// libsndfile reads a truncated WAV file as a shorter one, and a streamed one with a size of 0 as empty.
void checkWavDataSize(std::string& bytes) {
    const std::optional<RiffChunk> data = findRiffChunk(bytes, "data");
    if (!data) return;
    const std::optional<RiffChunk> sizes64 = findRiffChunk(bytes, "ds64");
    const std::uint64_t declaredSize = sizes64 ? readUnsigned(bytes, sizes64->dataOffset + 8, 8) : data->size;
    const std::uint64_t actualSize = bytes.size() - data->dataOffset;
    if (declaredSize > actualSize && !isPlaceholderSize(declaredSize))
        fail("the WAV file is truncated: its header declares {} bytes of samples, but the file has {}", declaredSize,
             actualSize);
    const bool hasFinalRiffSize = readUnsigned(bytes, 4, 4) + 8 == bytes.size();
    if (declaredSize == 0 && !hasFinalRiffSize) bytes.replace(data->dataOffset - 4, 4, 4, '\xff');
}

/// A file named .wav may be AIFF, Wave64, AU or Ogg. libsndfile reports their truncation only in its log.
bool hasLoggedTruncation(SNDFILE* file) {
    std::string log(4096, '\0');
    sf_command(file, SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size()));
    static const RE2 sizeMismatch(R"((\d+) \(should be (\d+)\))");
    std::uint64_t declaredSize = 0;
    std::uint64_t actualSize = 0;
    for (std::string_view remaining = log; RE2::FindAndConsume(&remaining, sizeMismatch, &declaredSize, &actualSize);)
        if (declaredSize > actualSize && !isPlaceholderSize(declaredSize)) return true;
    return absl::StrContains(log, "lacks an end-of-stream bit") || absl::StrContains(log, "Junk after the last page");
}

struct MemoryStream {
    std::string_view bytes;
    sf_count_t position = 0;
};

SF_VIRTUAL_IO makeMemoryCallbacks() {
    return {.get_filelen = [](void* data) -> sf_count_t { return std::ssize(static_cast<MemoryStream*>(data)->bytes); },
            .seek =
                [](sf_count_t offset, int origin, void* data) {
                    auto& [bytes, position] = *static_cast<MemoryStream*>(data);
                    const sf_count_t base = origin == SEEK_SET ? 0 : origin == SEEK_CUR ? position : std::ssize(bytes);
                    // `offset` may be a 64-bit chunk size from the file, so the sum saturates.
                    return position = base + std::clamp<sf_count_t>(offset, -base, SF_COUNT_MAX - base);
                },
            .read = [](void* target, sf_count_t count, void* data) -> sf_count_t {
                auto& [bytes, position] = *static_cast<MemoryStream*>(data);
                if (position >= std::ssize(bytes) || count <= 0) return 0;
                const auto copied = static_cast<sf_count_t>(bytes.copy(static_cast<char*>(target), count, position));
                position += copied;
                return copied;
            },
            .tell = [](void* data) { return static_cast<MemoryStream*>(data)->position; }};
}

/// Returns a [frames, channels] tensor. Decodes in blocks, since a streamed FLAC file does not declare its length.
Tensor decodeFrames(std::string_view bytes, SF_INFO& info) {
    MemoryStream stream{bytes};
    SF_VIRTUAL_IO callbacks = makeMemoryCallbacks();
    const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open_virtual(&callbacks, SFM_READ, &info, &stream),
                                                           sf_close);
    if (!file) fail("the audio cannot be decoded: {}", std::string(sf_strerror(nullptr)));
    const Index blockFrameCount = std::max(65536 / info.channels, 1);
    std::vector<Tensor> blocks;
    Index frameCount = 0;
    for (Index count = blockFrameCount; count == blockFrameCount && sf_error(file.get()) == 0; frameCount += count) {
        const Tensor block(ElementType::Float32, {blockFrameCount, info.channels});
        count = sf_readf_float(file.get(), block.data<float>(), blockFrameCount);
        blocks.push_back(block.slice(0, 0, count));
    }
    const bool hasUnknownLength = info.frames == SF_COUNT_MAX && bytes.starts_with("fLaC");
    const bool isTruncated = hasUnknownLength ? sf_error(file.get()) != 0 : frameCount != info.frames;
    if (isTruncated || (!isWavFile(bytes) && hasLoggedTruncation(file.get())))
        fail("the audio is truncated or damaged after {} samples", frameCount);
    if (frameCount == 0) fail("the audio has no samples");
    return kernels::concatenate(blocks, 0);
}

/// Returns -1 if the input has no channel axis.
Index findChannelAxis(const Value& input, const Shape& shape, Index channelCount) {
    const std::vector<Dimension> declared = input.type.dimensions.value_or(std::vector<Dimension>{});
    for (Index axis = 0; shape.rank() > 1 && axis < std::min(shape.rank(), std::ssize(declared)); ++axis) {
        const std::string& name = declared[axis].name;
        if (absl::StrContainsIgnoreCase(name, "chan") || absl::EqualsIgnoreCase(name, "c") ||
            absl::EqualsIgnoreCase(name, "ch"))
            return shape[axis] == 1 ? -1 : axis;
    }
    if (channelCount == 1 || shape.rank() < 2) return -1;
    for (Index axis = shape.rank() - 1; axis >= 0; --axis)
        if (shape[axis] == channelCount) return axis;
    // Assume Conv's layout: [batch, channels, time].
    return shape.rank() == 3 && shape[1] < 0 && shape[2] != 1 ? 1 : -1;
}

/// Returns the last static axis of size greater than 1, otherwise the last dynamic axis, otherwise -1.
Index findTimeAxis(const Shape& shape, Index channelAxis) {
    for (const bool isStatic : {true, false})
        for (Index axis = shape.rank() - 1; axis >= 0; --axis)
            if (axis != channelAxis && (isStatic ? shape[axis] > 1 : shape[axis] < 0)) return axis;
    return -1;
}

}  // namespace

bool isWavFile(std::string_view head) {
    return (head.starts_with("RIFF") || head.starts_with("RIFX") || head.starts_with("RF64")) &&
           head.substr(0, 12).ends_with("WAVE");
}

LoadedInput readAudio(std::string bytes, const Value& input, const ExpectedShape& expectedShape) {
    if (isWavFile(bytes)) checkWavDataSize(bytes);
    SF_INFO info{};
    const Tensor frames = decodeFrames(bytes, info);
    const Index frameCount = frames.shape()[0];
    const Shape expected = expectedShape.value_or(Shape{-1});
    const Index channelAxis = findChannelAxis(input, expected, info.channels);
    const Index timeAxis = findTimeAxis(expected, channelAxis);

    Shape shape = Shape::makeFilled(expected.rank(), 1);
    if (channelAxis >= 0) shape[channelAxis] = info.channels;
    if (timeAxis >= 0) shape[timeAxis] = frameCount;
    const auto isCompatible = [](Index expectedSize, Index size) { return expectedSize < 0 || expectedSize == size; };
    if (!std::ranges::equal(expected, shape, isCompatible) || (timeAxis < 0 && frameCount > 1))
        fail("the audio has {} channel{} of {} samples, but the input is {}", info.channels,
             info.channels == 1 ? "" : "s", frameCount, toString(input.type));

    const Tensor samples = channelAxis < 0          ? kernels::mean(frames, {1})
                           : channelAxis < timeAxis ? frames.permute({1, 0})
                                                    : frames;
    const std::string channelsText = info.channels == 1 ? ""
                                     : channelAxis < 0
                                         ? ", mixed to one channel"
                                         : formatText(", {} channels on axis {}", info.channels, channelAxis);
    return {kernels::toContiguous(kernels::reshape(samples, shape)),
            formatText("{} Hz{}, from -1 to 1", info.samplerate, channelsText)};
}

}  // namespace opscope
