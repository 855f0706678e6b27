#include "tests/support/checks.h"

#include <cmath>
#include <cstring>

#include "kernels/simd/dispatch.h"

namespace opscope::test {
namespace {

Index getElementOffset(const Tensor& tensor, const Shape& index) {
    Index offset = 0;
    for (Index axis = 0; axis < tensor.rank(); ++axis)
        if (tensor.shape()[axis] != 1) offset += index[index.rank() - tensor.rank() + axis] * tensor.strides()[axis];
    return offset;
}

}  // namespace

std::string captureError(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

void forEachIndex(const Shape& shape, const std::function<void(const Shape&)>& visit) {
    Shape index = Shape::makeFilled(shape.rank(), 0);
    for (Index remainingCount = shape.getElementCount(); remainingCount > 0; --remainingCount) {
        visit(index);
        for (Index axis = shape.rank() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
    }
}

double getElement(const Tensor& tensor, const Shape& index) {
    return visitNumberOrBool(tensor.type(), [&]<typename T>(T) {
        return static_cast<double>(tensor.data<T>()[getElementOffset(tensor, index)]);
    });
}

std::vector<double> getElements(const Tensor& tensor) {
    std::vector<double> elements;
    forEachIndex(tensor.shape(), [&](const Shape& index) { elements.push_back(getElement(tensor, index)); });
    return elements;
}

Tensor generateTensor(ElementType type, const Shape& shape, const std::function<double(const Shape&)>& computeElement) {
    Tensor tensor(type, shape);
    visitNumberOrBool(type, [&]<typename T>(T) {
        T* next = tensor.data<T>();
        forEachIndex(shape, [&](const Shape& index) {
            const double value = computeElement(index);
            // Converting a negative double to an unsigned type is undefined, but a negative integer wraps around.
            *next++ =
                std::is_unsigned_v<T> && value < 0 ? static_cast<T>(static_cast<Index>(value)) : static_cast<T>(value);
        });
    });
    return tensor;
}

Tensor makeFloats(const Shape& shape, const std::vector<float>& values) {
    return Tensor::of(shape, values);
}

Tensor makeIntegers(const Shape& shape, const std::vector<Index>& values) {
    return Tensor::of(shape, values);
}

std::string compareTensors(const Tensor& actual, const Tensor& expected, double tolerance) {
    if (describe(actual) != describe(expected)) return describe(actual) + " should be " + describe(expected);
    const std::vector<double> actualValues = getElements(actual);
    const std::vector<double> expectedValues = getElements(expected);
    double scale = 0;
    for (const double value : expectedValues)
        if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
    for (std::size_t index = 0; index < actualValues.size(); ++index) {
        const bool isSame = actualValues[index] == expectedValues[index] ||
                            (std::isnan(actualValues[index]) && std::isnan(expectedValues[index]));
        if (!isSame && !(std::abs(actualValues[index] - expectedValues[index]) <= tolerance * scale))
            return formatText("element {} of {} is {}, but should be {}", index, describe(actual), actualValues[index],
                              expectedValues[index]);
    }
    return "";
}

std::string forEachKernelSet(const std::function<std::string()>& check) {
    for (const simd::KernelSet* kernels : simd::getSupportedKernelSets()) {
        const simd::ScopedKernelSet kernelSetScope(*kernels);
        if (const std::string failure = check(); !failure.empty()) return kernels->name + (": " + failure);
    }
    return "";
}

std::string forEachSeed(int seedCount, const std::function<std::string(Random&)>& property) {
    return forEachKernelSet([&]() -> std::string {
        for (int seed = 0; seed < seedCount; ++seed) {
            Random random(seed);
            std::string failure;
            if (const std::string error = captureError([&] { failure = property(random); }); error != "no error")
                failure = error;
            if (!failure.empty()) return formatText("seed {}: {}", seed, failure);
        }
        return "";
    });
}

Shape Random::makeShape(Index rank, Index maxSize) {
    Shape sizes;
    while (sizes.rank() < rank) sizes.append(nextInt(1, maxSize));
    return sizes;
}

Shape Random::makePermutation(Index rank) {
    Shape order = Shape::makeAxes(rank);
    for (Index index = 1; index < rank; ++index) std::swap(order[index], order[nextInt(0, index)]);
    return order;
}

Tensor Random::makeTensor(const Shape& shape, ElementType type) {
    constexpr Index resolution = 1 << 20;
    return generateTensor(type, shape, [&](const Shape& /*index*/) {
        return isFloat(type) ? static_cast<double>(nextInt(-resolution, resolution)) / resolution
                             : static_cast<double>(nextInt(-9, 9));
    });
}

Tensor Random::randomizeLayout(const Tensor& tensor) {
    if (tensor.rank() == 0 || tensor.size() == 0) return tensor;
    const Index axis = nextInt(0, tensor.rank() - 1);
    const Index size = tensor.shape()[axis];
    const Index step = choose({1, 1, 1, 2, -1});
    const Tensor storage(tensor.type(), tensor.shape().withValue(axis, size * std::abs(step)),
                         makePermutation(tensor.rank()));
    Tensor view = storage.slice(axis, step < 0 ? size - 1 : 0, size, step);
    const Index elementSize = getByteWidth(tensor.type());
    forEachIndex(tensor.shape(), [&](const Shape& index) {
        std::memcpy(view.data() + getElementOffset(view, index) * elementSize,
                    tensor.data() + getElementOffset(tensor, index) * elementSize, elementSize);
    });
    return view;
}

}  // namespace opscope::test
