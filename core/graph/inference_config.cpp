#include "core/graph/inference_config.h"

#include <cmath>

#include "kernels/tensor/error.h"

namespace opscope {

std::string ImagePreprocessing::toString() const {
    constexpr auto resizeModeNames =
        std::to_array<std::string_view>({"stretched to", "cropped to", "padded to", "within"});
    const auto formatChannelValues = [](const std::array<double, 3>& values) {
        return joinText(values, " ", [](double value) { return formatText("{:g}", value); });
    };
    std::string description;
    if (height > 0 && width > 0)
        description = formatText("{} {}x{}, ", resizeModeNames[static_cast<int>(resizeMode)], height, width);
    if (resizeMode == ResizeMode::Crop && cropFraction < 1)
        description += formatText("center crop {:g}%, ", 100 * cropFraction);
    if (sizeMultiple > 1) description += formatText("size rounded up to a multiple of {}, ", sizeMultiple);
    description += isBgr ? "BGR" : "RGB";
    description += std::abs(scale * 255 - 1) < 1e-6 ? " in 0..1"
                   : scale == 1                     ? " in 0..255"
                                                    : formatText(" scaled by {:g}", scale);
    if (mean != ImagePreprocessing{}.mean) description += ", mean " + formatChannelValues(mean);
    if (standardDeviation != ImagePreprocessing{}.standardDeviation)
        description += ", std " + formatChannelValues(standardDeviation);
    return description;
}

}  // namespace opscope
