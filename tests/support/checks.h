#pragma once

#include <functional>
#include <random>

#include "kernels/tensor/error.h"
#include "kernels/tensor/tensor.h"

// These helpers use none of the kernels under test: they access elements individually through the strides.
namespace opscope::test {

/// Returns the message of the Error that `action` throws, or "no error".
std::string captureError(const std::function<void()>& action);

/// Calls `visit` with each element's indices, in row-major order.
void forEachIndex(const Shape& shape, const std::function<void(const Shape&)>& visit);
/// Returns the element at `index`, with broadcasting: `tensor` may have fewer axes than `index`, or axes of size 1.
double getElement(const Tensor& tensor, const Shape& index);
std::vector<double> getElements(const Tensor& tensor);
/// `type` must be float32, float64, an integer type or bool.
Tensor generateTensor(ElementType type, const Shape& shape, const std::function<double(const Shape&)>& computeElement);
Tensor makeFloats(const Shape& shape, const std::vector<float>& values);
Tensor makeIntegers(const Shape& shape, const std::vector<Index>& values);

/// Returns the first mismatch, or an empty string. The types and shapes must be equal, NaN and Inf must be at the same
/// indices, and every other element may differ by at most `tolerance` times the largest finite magnitude in `expected`.
std::string compareTensors(const Tensor& actual, const Tensor& expected, double tolerance = 0);

/// Runs `check` with each instruction set that this CPU supports. Returns the first failure, prefixed with the
/// instruction set's name, or an empty string.
std::string forEachKernelSet(const std::function<std::string()>& check);

class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}

    /// Both `low` and `high` are inclusive.
    Index nextInt(Index low, Index high) { return low + static_cast<Index>(engine_() % (high - low + 1)); }
    bool nextBool() { return nextInt(0, 1) == 1; }
    Index choose(const std::vector<Index>& choices) { return choices[nextInt(0, std::ssize(choices) - 1)]; }
    /// Returns a size near a multiple of a SIMD vector width.
    Index nextBoundarySize() { return choose({1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 48, 63, 64, 65, 70}); }
    Shape makeShape(Index rank, Index maxSize);
    Shape makePermutation(Index rank);

    /// Returns a row-major tensor of floats in [-1, 1] or integers in [-9, 9].
    Tensor makeTensor(const Shape& shape, ElementType type = ElementType::Float32);
    /// Returns a copy of `tensor` with a random axis order in memory, possibly with one strided or reversed axis.
    Tensor randomizeLayout(const Tensor& tensor);

private:
    std::mt19937_64 engine_;
};

/// Runs `property` with `seedCount` seeds on each instruction set. Returns the first failure, prefixed with its seed,
/// or an empty string.
std::string forEachSeed(int seedCount, const std::function<std::string(Random&)>& property);

}  // namespace opscope::test
