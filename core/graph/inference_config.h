#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/tensor/index.h"

namespace opscope {

/// How an image is converted to a model input. The defaults give upright RGB in [0, 1], stretched to the input's size.
struct ImagePreprocessing {
    enum class ResizeMode : std::uint8_t {
        Stretch,
        /// Preserves the aspect ratio, covers the target size, and center-crops the excess.
        Crop,
        /// Preserves the aspect ratio, and pads the right and the bottom with zeros.
        Pad,
        /// Preserves the aspect ratio and fits within the target size, so the input's shape depends on the image.
        FitWithin,
    };
    enum class Layout : std::uint8_t { Auto, ChannelsFirst, ChannelsLast };

    /// The target size for dynamic dimensions; 0 keeps the image's size.
    Index height = 0;
    Index width = 0;
    ResizeMode resizeMode = ResizeMode::Stretch;
    /// With `Crop`: the fraction of the resized image's shorter side that is kept, such as 224 / 256.
    double cropFraction = 1;
    /// Dynamic dimensions are rounded up to a multiple of this value.
    Index sizeMultiple = 1;
    bool isBgr = false;
    /// Each byte becomes (byte * scale - mean) / standardDeviation, with the channels in the input's order.
    double scale = 1.0 / 255;
    std::array<double, 3> mean{0, 0, 0};
    std::array<double, 3> standardDeviation{1, 1, 1};
    Layout layout = Layout::Auto;

    bool operator==(const ImagePreprocessing&) const = default;
    /// Example: "stretched to 224x224, RGB in 0..1".
    std::string toString() const;
};

/// The preprocessing and labels from the configuration files next to a model.
struct InferenceConfig {
    /// The name of the configuration file; empty if there is none.
    std::string sourceFile;
    /// The error from reading `sourceFile`; empty on success.
    std::string error;
    std::optional<ImagePreprocessing> image;
    /// Class names, indexed by class.
    std::vector<std::string> labels;
};

}  // namespace opscope
