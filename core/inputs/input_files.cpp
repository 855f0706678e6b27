#include "core/inputs/input_files.h"

#include "core/inputs/audio_reader.h"
#include "core/io/format_detection.h"
#include "core/processing/image_preprocessing.h"
#include "core/support/file_extension.h"
#include "core/tensor_io/image_container.h"
#include "core/tensor_io/image_decoder.h"
#include "core/tensor_io/table_reader.h"
#include "core/tensor_io/table_shape.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/error.h"
#include "kernels/tensor/stored_bytes.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

LoadedInput readImageInput(const SourceFile& file, const Value& input, const ExpectedShape& expectedShape,
                           const ImagePreprocessing& preprocessing) {
    const std::string bytes = file.readAll();
    requireCompleteImage(bytes);
    const Tensor pixels = decodeImage(std::as_bytes(std::span(bytes)), PixelFormat::Rgb, true);
    const Tensor tensor =
        preprocessImage(pixels, preprocessing, input.type.elementType, expectedShape.value_or(Shape{-1, 3, -1, -1}));
    const bool isChannelsLast = hasChannelsLast(tensor.shape(), preprocessing.layout);
    ImagePreprocessing applied = preprocessing;
    if (!isFloat(tensor.type()))
        applied = {.resizeMode = preprocessing.resizeMode,
                   .cropFraction = preprocessing.cropFraction,
                   .isBgr = preprocessing.isBgr,
                   .scale = 1};
    applied.height = tensor.shape()[tensor.rank() - (isChannelsLast ? 3 : 2)];
    applied.width = tensor.shape()[tensor.rank() - (isChannelsLast ? 2 : 1)];
    return {tensor, formatText("upright, {}{}, {}", applied.toString(),
                               tensor.shape()[tensor.rank() - (isChannelsLast ? 1 : 3)] == 1 ? " as grayscale" : "",
                               isChannelsLast ? "NHWC" : "NCHW")};
}

LoadedInput readRawInput(const SourceFile& file, const Value& input, const ExpectedShape& expectedShape) {
    const ElementType type = input.type.elementType;
    if (getBitWidth(type) < 8 || file.size() % getByteWidth(type) != 0)
        fail("the file size of {} bytes is not a multiple of the element size of {}", file.size(), getTypeName(type));
    const std::string bytes = file.readAll();
    return {reshapeForInput(input, expectedShape,
                            fromStoredBytes(type, {file.size() / getByteWidth(type)}, std::as_bytes(std::span(bytes)))),
            formatText("as little-endian {}", getTypeName(type))};
}

/// TensorProto files are often named .bin too.
bool canParseAsTensors(const fs::path& path) {
    try {
        return !readTensorFile(path).empty();
    } catch (const Error&) {
        return false;
    }
}

RuntimeValue readNamedArray(const fs::path& path, const Value& input) {
    const std::vector<NamedRuntimeValue> arrays = readTensorFile(path, input.type);
    const auto match =
        arrays.size() == 1 ? arrays.begin() : std::ranges::find(arrays, input.name, &NamedRuntimeValue::name);
    if (match == arrays.end())
        fail("\"{}\" contains no array named \"{}\"; its arrays are: {}", path.string(), input.name,
             joinText(arrays, ", ", [](const NamedRuntimeValue& array) { return array.name; }));
    return match->value;
}

}  // namespace

bool isImageFile(const fs::path& path) {
    return hasExtension(path, {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm"});
}

bool isInputFile(const fs::path& path) {
    return isImageFile(path) || hasExtension(path, {".npy", ".wav", ".flac", ".csv", ".tsv", ".raw"});
}

LoadedInput readInputFile(const fs::path& path, const Value& input, const ExpectedShape& expectedShape,
                          const ImagePreprocessing& preprocessing) {
    const FileRange source = FileRange::open(path);
    const SourceFile& file = *source.file;
    const std::string head = source.read(0, sniffByteCount);
    if (input.type.elementType != ElementType::String) rejectPlaceholderFile(source, path);
    // A format signature takes precedence over the file extension.
    const bool isNumpy = head.starts_with("\x93NUMPY") || head.starts_with("PK\3\4");
    const bool isAudio = isWavFile(head) || head.starts_with("fLaC");
    const bool isUnnamedTable = !path.has_extension() && isText(head) && head.find('{') == std::string::npos;
    try {
        if (head.starts_with("\x89PNG") || head.starts_with("\xff\xd8\xff") || (!isNumpy && isImageFile(path)))
            return readImageInput(file, input, expectedShape, preprocessing);
        if (isAudio || (!isNumpy && hasExtension(path, {".wav", ".flac"})))
            return readAudio(file.readAll(), input, expectedShape);
        if (!isNumpy && hasExtension(path, {".raw", ".bin"}) && !canParseAsTensors(path))
            return readRawInput(file, input, expectedShape);
        if (isUnnamedTable || (!isNumpy && hasExtension(path, {".csv", ".tsv", ".txt"}))) {
            const TableContents table =
                readTable(file.readAll(), {input.type.elementType, expectedShape, input.name, getExtension(path)});
            return {table.tensor, table.description};
        }
    } catch (const Error& error) {
        if (source.size == 0) rejectKnownForeignFormat(source, path, ExpectedContent::Tensors);
        fail("cannot read \"{}\" for the input \"{}\": {}", path.string(), input.name, std::string(error.what()));
    }
    return {readNamedArray(path, input)};
}

Tensor reshapeForInput(const Value& input, const ExpectedShape& expectedShape, const Tensor& elements) {
    if (!expectedShape) return elements;
    Shape shape = *expectedShape;
    const bool isTable = elements.rank() == 2 && elements.shape()[0] > 1 && elements.shape()[1] > 1;
    if (isTable && shape.rank() >= 2 && shape.back() < 0) shape[shape.rank() - 1] = elements.shape()[1];
    const std::optional<Shape> resolved = resolveDynamicDimensions(shape, elements.size());
    // Reject a transposed table, whose elements would be misordered, and do not split a row into several samples.
    const bool keepsRows = !isTable || shape.rank() < 2 || elements.shape()[1] == shape.back() ||
                           (shape.rank() > 2 && elements.shape()[1] % std::max<Index>(shape.back(), 1) == 0) ||
                           shape.back() == elements.size();
    if (!resolved || !keepsRows)
        fail("found {} values{}, but the input is {}", elements.size(),
             isTable ? formatText(" in {} rows of {}", elements.shape()[0], elements.shape()[1]) : "",
             toString(input.type));
    return kernels::reshape(elements, *resolved);
}

}  // namespace opscope
