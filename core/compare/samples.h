#pragma once

#include "kernels/tensor/tensor.h"

/// Cheap checks on real-valued tensors, used to pair them.
namespace opscope {

/// Returns a sample of the elements. Tensors with the same element count are sampled at the same row-major indices.
std::vector<double> sampleElements(const Tensor& tensor);

/// Returns the relative L2 error of the samples, ignoring non-finite elements and magnitudes of 1e30 or more.
double computeSampleDistance(const std::vector<double>& reference, const std::vector<double>& actual);

/// Returns whether `tensor` has an element that two different computations are unlikely to share: one that is neither
/// an integer nor negligible relative to the largest element.
bool hasDiscriminativeElement(const Tensor& tensor);

/// Returns whether the shapes are equal after removing axes of size 1.
bool haveSameSqueezedShape(const Shape& first, const Shape& second);

}  // namespace opscope
