#pragma once

#include "core/ops/attributes.h"
#include "kernels/vision/resize.h"

namespace opscope::ops {

inline kernels::AspectPolicy readAspectPolicy(Attributes& attributes) {
    return attributes.getEnum<kernels::AspectPolicy>("keep_aspect_ratio_policy",
                                                     {"stretch", "not_larger", "not_smaller"});
}

/// Returns Upsample's scale for each axis, or an empty vector if the scales are an input (opset 9 and later).
inline std::vector<float> readScaleAttributes(Attributes& attributes) {
    std::vector<float> scales = attributes.getFloats("scales");
    if (attributes.getOpset() >= 7 || !scales.empty()) return scales;
    return {1, 1, attributes.require<float>("height_scale"), attributes.require<float>("width_scale")};
}

}  // namespace opscope::ops
