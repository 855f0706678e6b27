#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// One character for each axis. Ellipses are expanded, and an implicit output is made explicit.
struct EinsumLabels {
    std::vector<std::string> inputs;
    std::string output;
};

/// Throws unless `equation` is valid for operands with the given `ranks`.
EinsumLabels parseEinsumEquation(std::string equation, std::span<const Index> ranks);

/// NumPy's einsum. The operands are multiplied from left to right, each pair as a batch of matrices.
Tensor einsum(const std::string& equation, std::span<const Tensor> operands);

}  // namespace opscope::kernels
