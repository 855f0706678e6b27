#pragma once

#include "kernels/conv/convolution.h"

namespace opscope::kernels {

struct ConvTransposeOptions {
    WindowOptions window;
    /// `outputPadding` and `outputSizes` may be empty.
    Shape outputPadding;
    Shape outputSizes;
};

/// The weights [C, M / groups, kernel...] of a transposed convolution.
///
/// Outputs that are one stride apart (a phase) use the same taps, and are an ordinary convolution of the input with
/// only those taps. Each phase therefore has its own PackedConvWeights, and no multiplication is spent on the zeros
/// between inputs. If all phases have the same number of taps, they are merged into the filters of a single
/// convolution.
class PackedConvTransposeWeights {
public:
    PackedConvTransposeWeights(const Tensor& weight, Index groupCount, const WindowOptions& options);

    /// `options.window` must have the strides and dilations that were passed to the constructor.
    Tensor convolve(const Tensor& x, const Tensor& bias, const ConvTransposeOptions& options) const;

private:
    struct Phase {
        PackedConvWeights weights;
        /// The index of the phase's first tap along each axis.
        Shape firstTap;
        WindowOptions window;
    };

    /// Returns the uncropped output of the merged phases.
    Tensor convolveAllPhases(const Tensor& x, const Tensor& bias) const;

    Shape shape_;
    Index groupCount_;
    Window window_;
    std::vector<Phase> phases_;
    bool mergesPhases_ = false;
};

/// Accumulates the taps of each window in `columns`, [N, C * taps, windows], into an image of `spatialShape`.
Tensor col2im(const Tensor& columns, const Shape& spatialShape, const WindowOptions& options);

}  // namespace opscope::kernels
