#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::app {

/// Implements the core's ImageDecoder with Qt's image plugins. Does not require a display.
Tensor readImage(std::span<const std::byte> encoded, bool appliesOrientation);

}  // namespace opscope::app
