#include "core/onnx/reader.h"

#include "core/io/format_detection.h"
#include "core/onnx/graph_reader.h"
#include "core/onnx/lazy_parser.h"
#include "core/onnx/text_format.h"
#include "kernels/tensor/error.h"

namespace opscope {

Model readOnnx(const std::filesystem::path& path) {
    const auto file = std::make_shared<const SourceFile>(path);
    try {
        google::protobuf::Arena arena;
        auto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
        // A binary model has tag and length bytes below 0x20 near its start.
        if (isText(FileRange{file}.read(0, sniffByteCount)))
            onnx_format::parseText(*file, proto);
        else
            onnx_format::parseModelLazily(*file, proto);
        if (!proto.has_graph()) fail("the file contains no graph");

        onnx_format::WeightReader weights(file);
        Model model = onnx_format::readModel(proto, weights);
        model.files = weights.getExternalFiles();
        model.files.insert(model.files.begin(), path);
        return model;
    } catch (const Error& error) {
        rejectKnownForeignFormat({file}, path, ExpectedContent::Model);
        fail("\"{}\" is not a readable ONNX model: {}", path.string(), std::string(error.what()));
    }
}

}  // namespace opscope
