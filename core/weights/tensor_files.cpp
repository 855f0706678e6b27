#include "core/weights/tensor_files.h"

#include "core/io/archive.h"
#include "core/io/format_detection.h"
#include "core/onnx/value_file.h"
#include "core/tensor_io/npy.h"
#include "core/tensor_io/npz.h"
#include "core/tensor_io/polygraphy.h"
#include "core/tensor_io/safetensors.h"
#include "core/weights/json_msgpack.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

/// Returns nullopt if `source` does not start with the signature of a supported format.
std::optional<std::vector<NamedRuntimeValue>> readBySignature(const FileRange& source) {
    const std::string head = source.read(0, sniffByteCount);
    if (head.starts_with("PK") && !hasSafetensorsSignature(head)) return readNpz(*source.file);
    if (head.starts_with(npyMagic)) {
        Index position = 0;
        return {{{"", readNpy(source.size, [&](std::span<std::byte> target) {
                      source.file->read(std::exchange(position, position + std::ssize(target)), target);
                  })}}};
    }
    if (hasSafetensorsSignature(head) && !head.starts_with("\x1f\x8b\x08")) return readSafetensors(*source.file);
    if (head.starts_with("\x1f\x8b"))
        return readJsonOrMsgpackWeights(decompressIfGzip(source, getMemoryLimitBytes() / 2).readAll());
    if (hasJsonOrMsgpackWeightsSignature(head)) return readJsonOrMsgpackWeights(source.readAll());
    if (hasJsonSignature(head)) return readPolygraphy(source.readAll());
    return std::nullopt;
}

}  // namespace

std::vector<NamedRuntimeValue> readTensorFile(const std::filesystem::path& path, const ValueType& type) {
    const FileRange source = FileRange::open(path);
    try {
        if (std::optional<std::vector<NamedRuntimeValue>> tensors = readBySignature(source)) return std::move(*tensors);
    } catch (const Error& error) {
        rejectKnownForeignFormat(source, path, ExpectedContent::Tensors);
        fail("cannot read \"{}\": {}", path.string(), std::string(error.what()));
    }
    return {readValueProto(path, type)};
}

std::vector<std::filesystem::path> listNumberedFiles(const std::filesystem::path& directory, std::string_view prefix) {
    std::vector<std::filesystem::path> files;
    while (true) {
        std::filesystem::path nextPath = directory / formatText("{}_{}.pb", prefix, files.size());
        if (!std::filesystem::exists(nextPath)) return files;
        files.push_back(std::move(nextPath));
    }
}

}  // namespace opscope
