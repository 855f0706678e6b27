#include "core/load/model_loader.h"

#include <algorithm>

#include "core/onnx/reader.h"
#include "core/paddle/reader.h"
#include "core/support/file_extension.h"
#include "core/weights/model_weights.h"
#include "core/weights/weight_record.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

fs::path findOnnxFile(const fs::path& directory) {
    std::vector<fs::path> candidates;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory))
        if (hasExtension(entry.path(), {".onnx", ".onnxtxt"}) && !entry.path().filename().string().starts_with("._"))
            candidates.push_back(entry.path());
    if (candidates.empty()) {
        rejectUnrunnablePaddleFiles(directory);
        fail("the directory \"{}\" contains no .onnx file and no Paddle graph (.json, .pdmodel or __model__)",
             directory.string());
    }
    std::ranges::sort(candidates);
    if (candidates.size() > 1)
        fail("the directory \"{}\" contains several models; specify one of them: {}", directory.string(),
             joinText(candidates, ", ", [](const fs::path& file) { return file.filename().string(); }));
    return candidates.front();
}

Model readModel(const fs::path& path, const WeightRecord* weights) {
    std::error_code ignoredError;  // reported, with its cause, on opening the file
    const bool isDirectory = fs::is_directory(path, ignoredError);
    if (isDirectory && fs::exists(path / "model.onnx")) return readOnnx(path / "model.onnx");
    // An ONNX file next to a Paddle model is assumed to be exported from it, so the Paddle model takes precedence.
    if (std::optional<Model> model = readPaddle(path, weights)) return std::move(*model);
    return readOnnx(isDirectory ? findOnnxFile(path) : path);
}

}  // namespace

Model loadModel(const fs::path& path, const fs::path& weightsPath, bool allowsNewerOpset) {
    const auto weights = weightsPath.empty() ? nullptr : std::make_unique<const WeightRecord>(weightsPath);
    Model model = readModel(path, weights.get());
    if (weights) replaceWeights(model, *weights);
    model.allowsNewerOpset = allowsNewerOpset;
    return model;
}

}  // namespace opscope
