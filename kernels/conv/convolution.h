#pragma once

#include <variant>

#include "kernels/conv/window.h"

namespace opscope::kernels {

/// Convolution weights [M, C / groups, kernel...], prepacked for the algorithm that their shape selects.
class PackedConvWeights {
public:
    PackedConvWeights(ElementType type, const Shape& shape, Index groupCount, RowReader readRows);

    /// Returns a channels-last result, which is int32 for integer inputs. `options.kernel` may be empty.
    Tensor convolve(const Tensor& x, WindowOptions options, const GemmOptions& providedOptions = {}) const;

private:
    void validateInputs(const Tensor& x, const Tensor& bias, const Shape& kernel) const;
    Tensor convolveDepthwise(const Tensor& x, const Window& window, const GemmOptions& gemmOptions) const;
    void convolveDirect(const Tensor& x, const Window& window, const GemmOptions& gemmOptions,
                        const FusedKernel& fusedKernel, const Tensor& result) const;

    ElementType type_;
    Shape shape_;
    Index groupCount_;
    /// A tensor [taps, C] for a depthwise convolution with one filter per channel; otherwise packed matrices.
    std::variant<Tensor, PackedMatrices> weights_;
    /// Whether a depthwise weight is Inf or NaN, which turns the zero padding into NaN.
    bool hasNonFiniteWeights_ = false;
};

}  // namespace opscope::kernels
