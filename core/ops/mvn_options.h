#pragma once

#include "core/ops/attributes.h"

namespace opscope::ops {

/// The attributes of MeanVarianceNormalization at any opset.
struct MvnOptions {
    static constexpr float defaultEpsilon = 1e-9F;

    /// An empty list selects all axes.
    std::vector<Index> axes{0, 2, 3};
    float epsilon = defaultEpsilon;
    bool normalizesVariance = true;
};

inline MvnOptions readMvnOptions(Attributes& attributes) {
    MvnOptions options;
    // Before opset 9 the operator was experimental; ONNX Runtime still runs that version.
    if (attributes.getOpset() < 9) {
        if (attributes.getBool("across_channels")) options.axes = {0, 1, 2, 3};
        options.normalizesVariance = attributes.getBool("normalize_variance", true);
    }
    options.axes = attributes.find<std::vector<Index>>("axes").value_or(options.axes);
    if (attributes.getOpset() >= 29) options.epsilon = attributes.getFloat("epsilon", options.epsilon);
    return options;
}

}  // namespace opscope::ops
