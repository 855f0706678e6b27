#include "core/inputs/default_dimensions.h"

#include "core/inputs/input_roles.h"

namespace opscope {
namespace {

constexpr Index defaultChannelCount = 3;

/// The solver changes dimensions of lower priority first, and the batch size last.
enum Priority : std::uint8_t { TotalLength = 1, UnknownPurpose, PastLength, Extent, BatchSize };

}  // namespace

std::span<const DefaultSizes> listDefaultSizes() {
    static constexpr auto sizes = std::to_array<DefaultSizes>({{16, 16, 224},
                                                               {16, 0, 256},
                                                               {8, 0, 320},
                                                               {4, 0, 512},
                                                               {2, 0, 640},
                                                               {1, 16, 1024},
                                                               {1, 0, 32},
                                                               {128, 0, 64},
                                                               {512, 0, 128},
                                                               {3000, 0, 384},
                                                               {defaultSampleRate, 0, 448}});
    return sizes;
}

shapes::SolverVariable chooseDefaultSize(const Model& model, const Value& input, std::size_t axis,
                                         const DefaultSizes& defaults, bool hasCache) {
    const std::vector<Dimension> dimensions = input.type.dimensions.value_or(std::vector<Dimension>());
    const std::string& name = dimensions.at(axis).name;
    const bool isLastAxis = axis > 0 && axis + 1 == dimensions.size();
    if (isLastAxis && hasCache && (containsAny(input.name, {"mask"}) || containsAny(name, {"total"})))
        return {defaults.pastLength + defaults.sequenceLength, 1, TotalLength};
    if (axis > 0 && isKeyValueCache(input) && !containsAny(name, {"batch", "encoder"}))
        return {defaults.pastLength, 0, PastLength};
    if (isLastAxis && isFloat(input.type.elementType) &&
        containsAny(input.name + name, {"audio", "wav", "samples", "input_values", "pcm"}))
        return {defaultSampleRate, 1, Extent};
    if (containsAny(name, {"seq", "len", "time", "token"})) return {defaults.sequenceLength, 1, Extent};
    if (axis == 0 || containsAny(name, {"batch"})) return {1, 1, BatchSize};
    if (containsAny(name, {"channel"})) return {defaultChannelCount, 1, UnknownPurpose};
    if (!isImageInput(input, dimensions.size())) return {defaults.sequenceLength, 1, UnknownPurpose};
    const bool isChannelsLast = dimensions[3].isStatic() && dimensions[3].size <= 4;
    if (axis == 1 && !isChannelsLast) return {defaultChannelCount, 1, UnknownPurpose};
    const ImagePreprocessing preprocessing = model.inferenceConfig.get().image.value_or(ImagePreprocessing{});
    const Index imageSize = axis == (isChannelsLast ? 1 : 2) ? preprocessing.height : preprocessing.width;
    return {imageSize > 0 ? roundUp(imageSize, preprocessing.sizeMultiple) : defaults.imageSize, 1, Extent};
}

}  // namespace opscope
