#include "core/inputs/run_configuration.h"

#include <fstream>

#include <utf8_validity.h>

#include "core/io/output_file.h"
#include "core/io/source_file.h"
#include "core/support/strict_json.h"

namespace opscope {
namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
namespace {

constexpr std::string_view formatName = "opscope-setup";
constexpr int formatVersion = 1;

using EnumNames = std::initializer_list<std::string_view>;
const EnumNames sourceNames{"generated", "random", "constant", "range", "values", "file"};
const EnumNames resizeModeNames{"stretch", "crop", "pad", "within"};
const EnumNames layoutNames{"as declared", "NCHW", "NHWC"};
const EnumNames scopeNames{"element", "all", "non-finite"};

template <typename Enum>
std::string_view getEnumName(Enum value, const EnumNames& names) {
    return names.begin()[static_cast<int>(value)];
}

template <typename Enum>
Enum readEnum(const StrictObject& object, const char* key, const EnumNames& names, Enum fallback) {
    const std::string name = object.get(key, std::string(getEnumName(fallback, names)));
    const auto* match = std::ranges::find(names, name);
    if (match == names.end())
        fail("\"{}\" of {} is \"{}\", but must be one of: {}", key, object.getDescription(), name,
             joinText(names, ", ", std::identity{}));
    return static_cast<Enum>(match - names.begin());
}

/// JSON allows only UTF-8, but a model's names may contain any bytes. Such bytes, and % itself, are percent-encoded.
std::string percentEncode(const std::string& text) {
    const bool isUtf8 = utf8_range::IsStructurallyValid(text);
    return joinText(text, "", [&](unsigned char byte) {
        return byte == '%' || (byte > 127 && !isUtf8) ? formatText("%{:02X}", byte)
                                                      : std::string(1, static_cast<char>(byte));
    });
}

std::string percentDecode(const std::string& text) {
    std::string decoded;
    for (std::size_t position = 0; position < text.size(); ++position) {
        const bool isEscape = text[position] == '%' && position + 2 < text.size() &&
                              std::isxdigit(static_cast<unsigned char>(text[position + 1])) &&
                              std::isxdigit(static_cast<unsigned char>(text[position + 2]));
        decoded += isEscape ? static_cast<char>(std::stoi(text.substr(position + 1, 2), nullptr, 16)) : text[position];
        position += isEscape ? 2 : 0;
    }
    return decoded;
}

Json toPreprocessingJson(const ImagePreprocessing& preprocessing) {
    return {{"height", preprocessing.height},
            {"width", preprocessing.width},
            {"fit", getEnumName(preprocessing.resizeMode, resizeModeNames)},
            {"kept_share", preprocessing.cropFraction},
            {"side_multiple", preprocessing.sizeMultiple},
            {"bgr", preprocessing.isBgr},
            {"scale", preprocessing.scale},
            {"mean", preprocessing.mean},
            {"deviation", preprocessing.standardDeviation},
            {"layout", getEnumName(preprocessing.layout, layoutNames)}};
}

ImagePreprocessing readImagePreprocessing(const Json& json, const std::string& description) {
    const StrictObject image(
        json, description,
        {"height", "width", "fit", "kept_share", "side_multiple", "bgr", "scale", "mean", "deviation", "layout"});
    const ImagePreprocessing defaults;
    const ImagePreprocessing preprocessing{image.get("height", defaults.height),
                                           image.get("width", defaults.width),
                                           readEnum(image, "fit", resizeModeNames, defaults.resizeMode),
                                           image.get("kept_share", defaults.cropFraction),
                                           image.get("side_multiple", defaults.sizeMultiple),
                                           image.get("bgr", defaults.isBgr),
                                           image.get("scale", defaults.scale),
                                           image.get("mean", defaults.mean),
                                           image.get("deviation", defaults.standardDeviation),
                                           readEnum(image, "layout", layoutNames, defaults.layout)};
    if (preprocessing.height < 0 || preprocessing.width < 0 || preprocessing.sizeMultiple < 1)
        fail("{} has height {}, width {} and side_multiple {}, but they must be at least 0, 0 and 1", description,
             preprocessing.height, preprocessing.width, preprocessing.sizeMultiple);
    if (preprocessing.cropFraction < 0.01 || preprocessing.cropFraction > 1)
        fail("\"kept_share\" of {} is {}, but must be from 0.01 to 1", description, preprocessing.cropFraction);
    if (std::ranges::count(preprocessing.standardDeviation, 0) > 0) fail("\"deviation\" of {} contains 0", description);
    return preprocessing;
}

std::string formatRelativePath(const fs::path& directory, const fs::path& file) {
    if (file.empty()) return "";
    const fs::path relative = fs::absolute(file).lexically_relative(directory);
    return percentEncode(relative.empty() || *relative.begin() == ".." ? fs::absolute(file) : relative);
}

std::string readText(const StrictObject& object, const char* key) {
    return percentDecode(object.get(key, std::string()));
}

fs::path readPath(const StrictObject& object, const char* key, const fs::path& directory) {
    const std::string path = readText(object, key);
    return path.empty() ? fs::path() : directory / path;
}

void readInput(const Json& json, const std::string& name, const fs::path& directory, InputRequest& request) {
    using enum InputSetting::Source;
    const StrictObject input(json, formatText("the input \"{}\"", name), {"shape", "source", "text", "file", "image"});
    if (input.contains("shape")) request.shapes[name] = Shape(input.get("shape", std::vector<Index>()));
    const bool hasFileKeys = input.contains("file") || input.contains("image");
    if (!input.contains("source") && !hasFileKeys && !input.contains("text")) return;
    InputSetting setting{readEnum(input, "source", sourceNames, hasFileKeys ? File : Generated),
                         readText(input, "text"), readPath(input, "file", directory)};
    if (input.contains("image"))
        setting.image = readImagePreprocessing(input.getContainer("image", Json::object()),
                                               "the image of " + input.getDescription());
    if (!setting.text.empty() && (setting.source == Generated || setting.source == File))
        fail("{} has \"text\", which needs the source random, constant, range or values", input.getDescription());
    // "image" is valid with any source, as it also applies to a file given with -i.
    if (!setting.file.empty() && setting.source != File)
        fail("{} has \"file\", which the source \"{}\" does not use", input.getDescription(),
             getEnumName(setting.source, sourceNames));
    request.settings[name] = std::move(setting);
}

Breakpoints readBreakpoints(const Json& json) {
    const StrictObject object(json, "\"breakpoints\"", {"nodes", "operators", "conditions", "non_finite"});
    const auto getStrings = [&](const char* key) { return object.get(key, std::vector<std::string>()); };
    Breakpoints breakpoints{.breaksOnNonFinite = object.get("non_finite", false)};
    for (const std::string& name : getStrings("nodes")) breakpoints.nodes.insert(percentDecode(name));
    for (const std::string& name : getStrings("operators")) breakpoints.operators.insert(percentDecode(name));
    for (const std::string& condition : getStrings("conditions")) breakpoints.conditions.insert(condition);
    return breakpoints;
}

TensorOverride readOverride(const Json& json, std::size_t index) {
    const StrictObject object(json, formatText("tensor override {}", index + 1),
                              {"tensor", "iteration", "reach", "at", "value"});
    for (const char* key : {"tensor", "reach", "value"})
        if (!object.contains(key)) fail("{} lacks the key \"{}\"", object.getDescription(), key);
    return {readText(object, "tensor"), object.get("iteration", IterationPath()),
            readEnum(object, "reach", scopeNames, TensorOverride::Scope::Element),
            Shape(object.get("at", std::vector<Index>())), readText(object, "value")};
}

RunConfiguration parseConfiguration(const Json& json, const fs::path& directory) {
    const StrictObject root(
        json, "the setup file",
        {"format", "version", "seed", "bundle", "labels", "dimensions", "inputs", "breakpoints", "edits"});
    RunConfiguration configuration{
        .inputs = {.bundle = readPath(root, "bundle", directory), .seed = root.get("seed", std::uint64_t{0})},
        .breakpoints = readBreakpoints(root.getContainer("breakpoints", Json::object())),
        .labelsFile = readPath(root, "labels", directory)};
    for (const Json sizes = root.getContainer("dimensions", Json::object()); const auto& [name, size] : sizes.items()) {
        const StrictObject dimension({{name, size}}, "\"dimensions\"", {name});
        const std::uint64_t value = dimension.get(name.c_str(), std::uint64_t{0});
        if (!std::in_range<Index>(value)) fail("the dimension \"{}\" is {}, which is too large", name, value);
        configuration.inputs.dimensions[percentDecode(name)] = static_cast<Index>(value);
    }
    for (const Json inputs = root.getContainer("inputs", Json::object()); const auto& [name, input] : inputs.items())
        readInput(input, percentDecode(name), directory, configuration.inputs);
    for (const Json& entry : root.getContainer("edits", Json::array()))
        configuration.overrides.push_back(readOverride(entry, configuration.overrides.size()));
    return configuration;
}

Json toJson(const RunConfiguration& configuration, const fs::path& directory) {
    Json root{{"format", formatName}, {"version", formatVersion}, {"seed", configuration.inputs.seed}};
    if (!configuration.inputs.bundle.empty())
        root["bundle"] = formatRelativePath(directory, configuration.inputs.bundle);
    if (!configuration.labelsFile.empty()) root["labels"] = formatRelativePath(directory, configuration.labelsFile);
    for (const auto& [name, size] : configuration.inputs.dimensions) root["dimensions"][percentEncode(name)] = size;
    for (const auto& [name, shape] : configuration.inputs.shapes)
        root["inputs"][percentEncode(name)]["shape"] = std::vector(shape.begin(), shape.end());
    for (const auto& [name, setting] : mergeFilesIntoSettings(configuration.inputs)) {
        Json& entry = root["inputs"][percentEncode(name)];
        entry["source"] = getEnumName(setting.source, sourceNames);
        if (!setting.text.empty()) entry["text"] = percentEncode(setting.text);
        if (!setting.file.empty()) entry["file"] = formatRelativePath(directory, setting.file);
        if (setting.image) entry["image"] = toPreprocessingJson(*setting.image);
    }
    for (const std::string& name : configuration.breakpoints.nodes)
        root["breakpoints"]["nodes"].push_back(percentEncode(name));
    for (const std::string& name : configuration.breakpoints.operators)
        root["breakpoints"]["operators"].push_back(percentEncode(name));
    for (const std::string& text : configuration.breakpoints.conditions)
        root["breakpoints"]["conditions"].push_back(text);
    if (configuration.breakpoints.breaksOnNonFinite) root["breakpoints"]["non_finite"] = true;
    for (const TensorOverride& tensorOverride : configuration.overrides)
        root["edits"].push_back(
            {{"tensor", percentEncode(tensorOverride.tensorName)},
             {"iteration", tensorOverride.iteration},
             {"reach", getEnumName(tensorOverride.scope, scopeNames)},
             {"at", std::vector(tensorOverride.coordinates.begin(), tensorOverride.coordinates.end())},
             {"value", percentEncode(tensorOverride.valueText)}});
    return root;
}

}  // namespace

bool isConfigurationFile(const fs::path& path) {
    std::error_code ignoredError;  // reported when the file is read
    std::string head(4096, ' ');
    if (fs::is_regular_file(path, ignoredError)) std::ifstream(path).read(head.data(), std::ssize(head));
    return head.find(formatText("\"{}\"", formatName)) != std::string::npos;
}

RunConfiguration readConfiguration(const fs::path& path) {
    try {
        const Json root = parseJsonWithUniqueKeys(SourceFile(path).readAll());
        if (root.at("format") != formatName)
            fail("\"format\" is {}, but must be \"{}\"", root.at("format").dump(), formatName);
        const Json& version = root.at("version");
        if (!version.is_number()) fail("\"version\" is {}, but must be a number", version.dump());
        if (version > formatVersion)
            fail("version {} requires a newer Opscope; the maximum supported version is {}", version.dump(),
                 formatVersion);
        return parseConfiguration(root, fs::absolute(path).parent_path());
    } catch (const std::exception& error) {
        fail("cannot read the setup file \"{}\": {}", path.string(), std::string(error.what()));
    }
}

void saveConfiguration(const RunConfiguration& configuration, const fs::path& path) {
    writeFile(path, toJson(configuration, fs::absolute(path).parent_path()).dump(2) + '\n');
}

std::string formatConfiguration(const RunConfiguration& configuration) {
    return toJson(configuration, {}).dump();
}

RunConfiguration resolveConfiguration(const InputRequest& provided, std::optional<std::uint64_t> seed) {
    RunConfiguration configuration =
        isConfigurationFile(provided.bundle) ? readConfiguration(provided.bundle) : RunConfiguration{provided};
    InputRequest& inputs = configuration.inputs;
    for (const auto& [name, size] : provided.dimensions) inputs.dimensions[name] = size;
    for (const auto& [name, file] : provided.files) inputs.shapes.erase(name);
    for (const auto& [name, shape] : provided.shapes) inputs.shapes[name] = shape;
    inputs.files = provided.files;
    inputs.seed = seed.value_or(inputs.seed);
    return configuration;
}

}  // namespace opscope
