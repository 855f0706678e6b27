#include "core/paddle/reader.h"

#include <absl/strings/match.h>

#include "core/io/format_detection.h"
#include "core/paddle/inference_config_reader.h"
#include "core/paddle/translator.h"
#include "core/support/file_extension.h"
#include "core/weights/weight_record.h"

namespace opscope {
namespace fs = std::filesystem;
namespace paddle {
namespace {

enum class FileKind : std::uint8_t { Other, LegacyGraph, PirGraph, Weights, Sidecar, Checkpoint, Lite, Archive };

constexpr Index maxConfigFileBytes = Index{2} << 20;

/// A legacy graph starts with block 0, whose index is 0 and whose parent index is -1.
bool hasLegacyGraphHeader(std::string_view header) {
    return header.starts_with('\n') && absl::StrContains(header.substr(0, 11), std::string_view("\x08\x00\x10\xff", 4));
}

/// Detects the kind from `header`, falling back on `name` so that a corrupt file gets the right error message.
FileKind detectFileKind(const std::string& name, const std::string& header) {
    constexpr std::size_t tarMagicOffset = 257;
    const std::string extension = getExtension(name);
    const std::size_t firstTokenOffset = header.find_first_not_of("\xef\xbb\xbf \t\r\n");
    if (extension == ".nb") return FileKind::Lite;
    if (hasLegacyGraphHeader(header)) return FileKind::LegacyGraph;
    if (firstTokenOffset != std::string::npos && header[firstTokenOffset] == '{' &&
        (absl::StrContains(header, "\"base_code\"") || absl::StrContains(header, "\"regions\"")))
        return FileKind::PirGraph;
    const bool isAllZeros = header.find_first_not_of('\0') == std::string::npos;
    if ((hasWeightsHeader(header) && !isAllZeros) || extension == ".pdiparams") return FileKind::Weights;
    if (header.starts_with("\x1f\x8b") || header.find("ustar") == tarMagicOffset || extension == ".tar")
        return FileKind::Archive;
    if (extension == ".pdmodel" || name == "__model__") return FileKind::LegacyGraph;
    if (extension == ".pdparams" || extension == ".pdopt") return FileKind::Checkpoint;
    const bool isSidecar = name.ends_with(".pdiparams.info") || std::ranges::count(configFileNames, name) > 0;
    return isSidecar ? FileKind::Sidecar : FileKind::Other;
}

[[noreturn]] void failOnCheckpoint(const fs::path& path) {
    fail(
        "\"{}\" is a Paddle training checkpoint, which contains no model to run. Export an inference model, with "
        "paddle.jit.save or your suite's export_model.py, and open its .json or .pdmodel file",
        path.string());
}

[[noreturn]] void failOnLite(const fs::path& path) {
    fail(
        "\"{}\" is a Paddle Lite model, whose graph is fused and bound to Lite's own kernels. Open the .json or "
        ".pdmodel file that was the input of paddle_lite_opt",
        path.string());
}

std::string getModelStem(const std::string& name) {
    const fs::path stem = fs::path(name).stem();
    return getExtension(name) == ".info" ? stem.stem() : stem;
}

/// Finds the files of one model in a directory or an archive.
class ModelFiles {
public:
    explicit ModelFiles(Bundle bundle) : bundle_(std::move(bundle)) {}

    FileKind readFileKind(const std::string& name) const {
        return detectFileKind(name, bundle_.openFile(name).read(0, sniffByteCount));
    }

    /// Returns the graph file's name, or nullopt if there is none. `hint` is the file that the user named, if any.
    std::optional<std::string> findGraphFile(const std::string& hint) const {
        const auto isGraph = [&](const std::string& name) {
            const std::string extension = getExtension(name);
            // Accept any JSON file that has the graph's expected name, so that an invalid one gets a specific error.
            const bool isOnlyCandidate = bundle_.containsFile(getModelStem(name) + ".pdiparams") &&
                                         !bundle_.containsFile(getModelStem(name) + ".pdmodel");
            return extension == ".pdmodel" || name == "__model__" ||
                   (extension == ".json" && (isOnlyCandidate || readFileKind(name) == FileKind::PirGraph));
        };
        std::map<std::string, std::string> byStem;
        // If an export has both formats, PIR takes precedence, as in Paddle 3.
        for (const std::string& name : bundle_.listFileNames())
            if (isGraph(name)) byStem.emplace(getModelStem(name), name);
        if (const auto match = byStem.find(getModelStem(hint)); match != byStem.end()) return match->second;
        if (byStem.size() > 1)
            fail("\"{}\" contains several models; specify one of them: {}", bundle_.getPath().string(),
                 joinText(byStem, ", ", [](const auto& entry) { return entry.second; }));
        return byStem.empty() ? std::nullopt : std::optional(byStem.begin()->second);
    }

    void rejectUnrunnableFiles() const {
        for (const std::string& name : bundle_.listFileNames()) {
            if (getExtension(name) == ".pdparams") failOnCheckpoint(bundle_.getPath() / name);
            if (getExtension(name) == ".nb") failOnLite(bundle_.getPath() / name);
        }
    }

    /// `weightsFileName` is empty unless the user named that file.
    Model read(const std::string& graphFile, const std::string& weightsFileName, const WeightRecord* weightsFile) {
        const Program program = readProgram(graphFile);
        const auto isFetch = [](const Op& op) { return op.type == "fetch"; };
        if (std::ranges::none_of(program.blocks[0].ops, isFetch))
            fail(
                "\"{}\" has no outputs, so it is a training program or part of a checkpoint. Export an inference "
                "model, with paddle.jit.save or paddle.static.save_inference_model",
                (bundle_.getPath() / graphFile).string());
        Weights weights = readWeights(program, graphFile, weightsFileName);
        for (auto& [variable, weight] : weights)
            if (const std::string& name = program.variables[variable].name; weightsFile && weightsFile->contains(name))
                weight =
                    std::make_shared<const Weight>(weightsFile->tensor(name, weight->getType(), weight->getShape()));
        Model model = translate(program, weights);
        for (const std::string_view configName : configFileNames) {
            const std::string name(configName);
            if (!bundle_.containsFile(name)) continue;
            model.inferenceConfig = loadConfigDeferred(graphFile, name);
            break;
        }
        model.files = bundle_.listModelFiles(graphFile);
        return model;
    }

private:
    Program readProgram(const std::string& graphFile) const {
        const FileRange range = bundle_.openFile(graphFile);
        const bool isPir = readFileKind(graphFile) == FileKind::PirGraph;
        try {
            if (range.size == 0) fail("the file is empty");
            return isPir ? readPirProgram(range.readAll()) : readLegacyProgram(range.readAll());
        } catch (const Error& error) {
            if (!isPir) rejectKnownForeignFormat(range, bundle_.getPath() / graphFile, ExpectedContent::Model);
            fail("\"{}\" is not a readable Paddle model: {}", (bundle_.getPath() / graphFile).string(),
                 std::string(error.what()));
        }
    }

    Weights readWeights(const Program& program, const std::string& graphFile, std::string file) {
        const auto hasSeparateFile = [&](const Variable& variable) {
            return variable.isPersistable && bundle_.containsFile(variable.name);
        };
        const auto matchesFileName = [&](const Variable& variable) {
            return variable.isPersistable && variable.name == file;
        };
        const std::string defaultFileName = getModelStem(graphFile) + ".pdiparams";
        if (std::ranges::none_of(program.variables, &Variable::isPersistable)) return {};
        if (file.empty() && bundle_.containsFile(defaultFileName)) file = defaultFileName;
        if (file.empty() ? std::ranges::any_of(program.variables, hasSeparateFile)
                         : std::ranges::any_of(program.variables, matchesFileName))
            return readSeparateWeights(program,
                                       [&](const std::string& name) { return bundle_.openDataFile(graphFile, name); });
        if (file.empty()) file = findCustomWeightsFile();
        if (!file.empty())
            return readCombinedWeights(program, [&] { return bundle_.openDataFile(graphFile, file); }, file);
        return makeMissingWeights(
            program,
            formatText("the weights are missing: \"{}\" was not found in the graph file's directory", defaultFileName));
    }

    /// Paddle 1 allowed any name for the weights file. Returns an empty string unless exactly one weights file belongs
    /// to no other graph.
    std::string findCustomWeightsFile() const {
        std::vector<std::string> candidates = bundle_.listFileNames();
        std::erase_if(candidates, [&](const std::string& name) {
            const bool belongsToOtherGraph = bundle_.containsFile(getModelStem(name) + ".pdmodel") ||
                                             bundle_.containsFile(getModelStem(name) + ".json");
            return (belongsToOtherGraph && getExtension(name) == ".pdiparams") ||
                   readFileKind(name) != FileKind::Weights;
        });
        return candidates.size() == 1 ? candidates[0] : "";
    }

    std::shared_future<InferenceConfig> loadConfigDeferred(const std::string& graphFile, const std::string& name) {
        try {
            const FileRange range = bundle_.openDataFile(graphFile, name);
            if (range.size > maxConfigFileBytes)
                fail("the file has {} bytes, but the limit is {}", range.size, maxConfigFileBytes);
            return std::async(std::launch::deferred, readInferenceConfig, name, range.readAll());
        } catch (const Error& error) {
            return std::async(std::launch::deferred, [config = InferenceConfig{name, error.what()}] { return config; });
        }
    }

    Bundle bundle_;
};

std::optional<Model> readDirectory(const fs::path& directory, const WeightRecord* weightsFile) {
    ModelFiles files(Bundle::fromDirectory(directory));
    const std::optional<std::string> graphFile = files.findGraphFile("");
    return graphFile ? std::optional(files.read(*graphFile, "", weightsFile)) : std::nullopt;
}

}  // namespace
}  // namespace paddle

std::optional<Model> readPaddle(const fs::path& path, const WeightRecord* weightsFile) {
    using namespace paddle;
    if (std::error_code errorCode; fs::is_directory(path, errorCode)) return readDirectory(path, weightsFile);
    const std::string name = path.filename();
    ModelFiles files(Bundle::fromDirectory(path.parent_path()));
    const FileKind kind = files.readFileKind(name);
    switch (kind) {
        case FileKind::Other: return std::nullopt;
        case FileKind::Checkpoint: failOnCheckpoint(path);
        case FileKind::Lite: failOnLite(path);
        case FileKind::LegacyGraph:
        case FileKind::PirGraph: return files.read(name, "", weightsFile);
        case FileKind::Archive: files = ModelFiles(Bundle::fromArchive(path)); break;
        case FileKind::Weights:
        case FileKind::Sidecar: break;
    }
    if (const auto graphFile = files.findGraphFile(kind == FileKind::Archive ? "" : name))
        return files.read(*graphFile, kind == FileKind::Weights ? name : "", weightsFile);
    if (kind != FileKind::Archive)
        fail("\"{}\" is part of a Paddle model, but its directory has no graph file (.json, .pdmodel or __model__)",
             path.string());
    files.rejectUnrunnableFiles();
    fail("the archive \"{}\" contains no Paddle graph file (.json, .pdmodel or __model__)", path.string());
}

void rejectUnrunnablePaddleFiles(const fs::path& directory) {
    paddle::ModelFiles(Bundle::fromDirectory(directory)).rejectUnrunnableFiles();
}

}  // namespace opscope
