#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope {

struct Statistics {
    Index count = 0;
    Index nanCount = 0;
    Index infinityCount = 0;
    Index zeroCount = 0;
    /// Computed over the finite elements; NaN if there are none, or for string and complex tensors.
    double minimum = 0;
    double maximum = 0;
    double mean = 0;
    /// The population standard deviation.
    double standardDeviation = 0;
};

Statistics computeStatistics(const Tensor& tensor);

/// Formats the element at `offset` from the tensor's start, with enough digits to distinguish it from adjacent
/// representable values.
std::string formatElement(const Tensor& tensor, Index offset);

}  // namespace opscope
