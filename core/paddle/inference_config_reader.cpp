#include "core/paddle/inference_config_reader.h"

#include <cmath>

#include <yaml-cpp/yaml.h>

#include "kernels/tensor/error.h"

namespace opscope::paddle {
namespace {

using ResizeMode = ImagePreprocessing::ResizeMode;
constexpr Index maxImageSize = 65536;
// YAML aliases let a small file repeat a large node any number of times.
constexpr std::size_t maxStepCount = 64;
constexpr std::size_t maxLabelBytes = std::size_t{1} << 24;

/// Returns an undefined node if `parent` is not a map or has no `key`.
YAML::Node findChild(const YAML::Node& parent, const char* key) {
    const bool isPresent = parent && parent.IsMap() && parent[key] && !parent[key].IsNull();
    return isPresent ? parent[key] : YAML::Node(YAML::NodeType::Undefined);
}

template <typename T>
T readOption(const YAML::Node& step, const char* key, const T& defaultValue) {
    const YAML::Node node = findChild(step, key);
    return node ? node.as<T>() : defaultValue;
}

/// The files contain Python expressions such as `1./255.`.
double parseFraction(const YAML::Node& node) {
    const auto text = node.as<std::string>();
    const std::size_t slash = text.find('/');
    if (slash == std::string::npos) return node.as<double>();
    return YAML::Load(text.substr(0, slash)).as<double>() / YAML::Load(text.substr(slash + 1)).as<double>();
}

/// Sets the height and width from `size`: the last two numbers of a list, or one number for both.
void setImageSize(ImagePreprocessing& preprocessing, const YAML::Node& size, ResizeMode resizeMode,
                  bool isWidthFirst = false) {
    if (!size || (size.IsSequence() && size.size() == 0)) return;
    const auto sizes = size.IsSequence() ? size.as<std::vector<Index>>() : std::vector{size.as<Index>()};
    preprocessing.height = sizes[sizes.size() - std::min<std::size_t>(sizes.size(), 2)];
    preprocessing.width = sizes.back();
    if (std::max(preprocessing.height, preprocessing.width) > maxImageSize)
        fail("the image size is {} by {}, but the limit for each dimension is {}", preprocessing.height,
             preprocessing.width, maxImageSize);
    if (isWidthFirst) std::swap(preprocessing.height, preprocessing.width);
    preprocessing.resizeMode = resizeMode;
}

void setChannelValues(std::array<double, 3>& target, const YAML::Node& node) {
    if (!node) return;
    const auto values = node.IsSequence() ? node.as<std::vector<double>>() : std::vector{node.as<double>()};
    for (std::size_t channel = 0; channel < target.size() && !values.empty(); ++channel)
        target[channel] = values[std::min(channel, values.size() - 1)];
}

void setSymmetricNormalization(ImagePreprocessing& preprocessing) {
    preprocessing.scale = ImagePreprocessing{}.scale;
    preprocessing.mean = preprocessing.standardDeviation = {0.5, 0.5, 0.5};
}

void readNormalization(ImagePreprocessing& preprocessing, const YAML::Node& step) {
    preprocessing.scale = readOption(step, "is_scale", true) ? ImagePreprocessing{}.scale : 1;
    if (const YAML::Node scale = findChild(step, "scale")) preprocessing.scale = parseFraction(scale);
    if (readOption<std::string>(step, "norm_type", "") == "none") return;
    setChannelValues(preprocessing.mean, findChild(step, "mean"));
    setChannelValues(preprocessing.standardDeviation, findChild(step, "std"));
}

void applyStep(ImagePreprocessing& preprocessing, const std::string& name, const YAML::Node& step) {
    if (name == "DecodeImage") {
        preprocessing.isBgr =
            readOption<std::string>(step, "img_mode", "RGB") == "BGR" || !readOption(step, "to_rgb", true);
    } else if (name == "NormalizeImage") {
        readNormalization(preprocessing, step);
    } else if (name == "Normalize") {
        setSymmetricNormalization(preprocessing);
        readNormalization(preprocessing, step);
    } else if (name == "ResizeImage" || name == "ResizeByShort") {
        setImageSize(preprocessing, findChild(step, "size"), ResizeMode::Stretch, true);
        for (const char* key : {"resize_short", "short_size"})
            setImageSize(preprocessing, findChild(step, key), ResizeMode::Crop);
    } else if (name == "CropImage") {
        const Index shorterSide = std::min(preprocessing.height, preprocessing.width);
        setImageSize(preprocessing, findChild(step, "size"), ResizeMode::Crop);
        if (shorterSide > preprocessing.height)
            preprocessing.cropFraction = static_cast<double>(preprocessing.height) / static_cast<double>(shorterSide);
    } else if (name == "DetResizeForTest") {
        constexpr Index defaultLongSide = 960;
        preprocessing.sizeMultiple = 32;
        setImageSize(preprocessing,
                     YAML::Node(readOption(step, "resize_long", readOption(step, "limit_side_len", defaultLongSide))),
                     ResizeMode::FitWithin);
        setImageSize(preprocessing, findChild(step, "image_shape"), ResizeMode::Stretch);
    } else if (name.ends_with("ResizeImg")) {
        setImageSize(preprocessing, findChild(step, "image_shape"), ResizeMode::Pad);
        setSymmetricNormalization(preprocessing);
    } else if (name == "ResizeTableImage") {
        setImageSize(preprocessing, findChild(step, "max_len"), ResizeMode::FitWithin);
    } else if (name == "PaddingTableImage" || name == "Pad") {
        setImageSize(preprocessing, findChild(step, "size"), ResizeMode::Pad);
    } else if (name == "Resize" || name == "LetterBoxResize" || name == "WarpAffine") {
        setImageSize(preprocessing, findChild(step, "target_size"),
                     readOption(step, "keep_ratio", false) ? ResizeMode::FitWithin : ResizeMode::Stretch);
    } else if (name == "PadStride") {
        preprocessing.sizeMultiple = std::clamp<Index>(readOption<Index>(step, "stride", 1), 1, maxImageSize);
    }
}

/// A step is either a map with a `type` key, or a map from the step's name to its options.
std::optional<ImagePreprocessing> readPreprocessing(const YAML::Node& steps, bool isWidthFirst) {
    if (!steps || !steps.IsSequence()) return std::nullopt;
    if (steps.size() > maxStepCount)
        fail("the file has {} preprocessing steps, but the limit is {}", steps.size(), maxStepCount);
    ImagePreprocessing preprocessing;
    for (const YAML::Node& step : steps) {
        if (const YAML::Node type = findChild(step, "type"))
            applyStep(preprocessing, type.as<std::string>(), step);
        else if (step.IsMap() && step.size() == 1)
            applyStep(preprocessing, step.begin()->first.as<std::string>(), step.begin()->second);
    }
    if (isWidthFirst) std::swap(preprocessing.height, preprocessing.width);
    return preprocessing;
}

std::vector<std::string> readStrings(const YAML::Node& list) {
    std::vector<std::string> strings;
    if (!list || !list.IsSequence()) return strings;
    std::size_t byteCount = 0;
    for (const YAML::Node& item : list) {
        byteCount += strings.emplace_back(item.IsScalar() ? item.Scalar() : "~").size();
        if (byteCount > maxLabelBytes) fail("the labels exceed the limit of {} bytes", maxLabelBytes);
    }
    return strings;
}

std::vector<std::string> readLabels(const YAML::Node& root) {
    const YAML::Node postProcess = findChild(root, "PostProcess");
    std::vector<std::string> labels = readStrings(findChild(postProcess, "character_dict"));
    if (!labels.empty()) {
        // The decoders add special tokens around the dictionary.
        const bool isCtc = readOption<std::string>(postProcess, "name", "") == "CTCLabelDecode";
        if (readOption(postProcess, "merge_no_span_structure", false)) {
            if (std::ranges::count(labels, "<td></td>") == 0) labels.emplace_back("<td></td>");
            std::erase(labels, "<td>");
        }
        labels.insert(labels.begin(), isCtc ? "(blank)" : "(start)");
        labels.emplace_back(isCtc ? " " : "(end)");
        return labels;
    }
    for (const YAML::Node& parent :
         {root, findChild(postProcess, "Topk"), findChild(postProcess, "MultiLabelThreshOutput")})
        if (labels.empty()) labels = readStrings(findChild(parent, "label_list"));
    return labels;
}

}  // namespace

InferenceConfig readInferenceConfig(const std::string& name, const std::string& text) {
    InferenceConfig config{.sourceFile = name};
    try {
        const YAML::Node root = YAML::Load(text);
        config.labels = readLabels(root);
        config.image = readPreprocessing(findChild(findChild(root, "PreProcess"), "transform_ops"), false);
        if (!config.image) config.image = readPreprocessing(findChild(root, "Preprocess"), false);
        if (!config.image) config.image = readPreprocessing(findChild(findChild(root, "Deploy"), "transforms"), true);
        if (const YAML::Node shape = findChild(findChild(root, "Deploy"), "input_shape");
            shape && config.image && config.image->height <= 0)
            setImageSize(*config.image, shape, ResizeMode::Stretch);
    } catch (const std::exception& error) {
        return {.sourceFile = name, .error = error.what()};
    }
    return config;
}

}  // namespace opscope::paddle
