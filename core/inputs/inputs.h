#pragma once

#include "core/inputs/input_solver.h"
#include "core/runtime/executor.h"

namespace opscope {

/// The user's choice of source for one input's values.
struct InputSetting {
    enum class Source : std::uint8_t { Generated, Random, Constant, Range, Values, File };

    Source source = Source::Generated;
    /// Depending on `source`: the random minimum and maximum, the constant, the range's start and step, or the values.
    std::string text;
    std::filesystem::path file;
    /// The preprocessing of an image file. Defaults to the model's preprocessing, or else the default preprocessing.
    std::optional<ImagePreprocessing> image;

    bool operator==(const InputSetting&) const = default;
};

/// The user's settings for a run's inputs. Unspecified shapes and values are generated.
struct InputRequest {
    /// An npz file, Polygraphy JSON or a test_data_set directory; may be empty.
    std::filesystem::path bundle;
    /// Keyed by input name. Takes precedence over `bundle`.
    std::map<std::string, std::filesystem::path> files;
    std::map<std::string, Shape> shapes;
    DimensionSizes dimensions;
    std::uint64_t seed = 0;
    /// Keyed by input name. `files` takes precedence over these settings too.
    std::map<std::string, InputSetting> settings;

    bool operator==(const InputRequest&) const = default;
};

/// Returns `request.settings`, with a file setting for each of `request.files`.
std::map<std::string, InputSetting> mergeFilesIntoSettings(const InputRequest& request);

struct InputSource {
    ValueId input = noId;
    bool isGenerated = false;
    /// The source file, or a description of what was generated and why.
    std::string origin;

    std::string formatOrigin() const { return isGenerated ? "generated: " + origin : origin; }
};

struct Inputs {
    Feeds feeds;
    /// In the graph's order.
    std::vector<InputSource> sources;
    /// Every file that was read.
    std::vector<std::filesystem::path> files;
    std::vector<GeneratedDimension> generatedDimensions;
};

/// Throws on an unknown name, or on a type or shape that the model does not accept. `fallbacks` supplies the inputs
/// that `request` does not set; their origin is left empty. The remaining inputs are generated.
Inputs makeInputs(const Model& model, const InputRequest& request = {}, const Feeds& fallbacks = {});
/// Applies the checks and conversions of `makeInputs` to a value in memory.
Feeds::value_type makeFeed(const Model& model, const std::string& name, const RuntimeValue& provided);

/// Accepts 1x3x224x224, and 1,3,224,224 with or without brackets, as Opscope and other tools print shapes. Error
/// messages quote `context`.
Shape parseShape(std::string text, const std::string& context);

/// Returns the types that `makeInputs` would give the inputs that have a declared rank, without generating data.
std::map<ValueId, ValueType> resolveInputTypes(const Model& model, const InputRequest& request = {});

}  // namespace opscope
