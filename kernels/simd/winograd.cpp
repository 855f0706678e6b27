// The three transforms of Winograd's F(4x4, 3x3), each Y = M X M' with a matrix M that is computed at compile time.

#include "kernels/simd/loops.h"

namespace opscope::simd {
namespace {

constexpr int inputTileSize = winogradInputTileSize;
// The interpolation points, besides infinity. They are exact in binary, and cause less rounding error than 0, 1 and 2.
constexpr std::array<double, inputTileSize - 1> interpolationPoints{0, 0.625, -0.625, 1.5, -1.5};

template <int RowCount, int ColumnCount>
using Matrix = std::array<std::array<float, ColumnCount>, RowCount>;

constexpr double integerPower(double base, int exponent) {
    return exponent == 0 ? 1 : base * integerPower(base, exponent - 1);
}

/// Row i holds the coefficients of the product of (x - p) over all interpolation points p except point i.
constexpr auto inputTransform = [] {
    Matrix<inputTileSize, inputTileSize> matrix{};
    for (int row = 0; row < inputTileSize; ++row) {
        matrix[row][0] = 1;
        for (int pointIndex = 0; pointIndex < inputTileSize - 1; ++pointIndex)
            for (int column = inputTileSize - 1; column >= 0 && pointIndex != row; --column)
                matrix[row][column] = (column > 0 ? matrix[row][column - 1] : 0) -
                                      static_cast<float>(interpolationPoints[pointIndex]) * matrix[row][column];
    }
    return matrix;
}();

constexpr auto weightTransform = [] {
    Matrix<inputTileSize, 3> matrix{};
    for (int row = 0; row < inputTileSize - 1; ++row) {
        double product = 1;
        for (int pointIndex = 0; pointIndex < inputTileSize - 1; ++pointIndex)
            product *= pointIndex == row ? 1 : interpolationPoints[row] - interpolationPoints[pointIndex];
        for (int column = 0; column < 3; ++column)
            matrix[row][column] = static_cast<float>(integerPower(interpolationPoints[row], column) / product);
    }
    matrix.back().back() = 1;
    return matrix;
}();

constexpr auto outputTransform = [] {
    Matrix<winogradOutputTileSize, inputTileSize> matrix{};
    for (int row = 0; row < winogradOutputTileSize; ++row)
        for (int column = 0; column < inputTileSize - 1; ++column)
            matrix[row][column] = static_cast<float>(integerPower(interpolationPoints[column], row));
    matrix.back().back() = 1;
    return matrix;
}();

/// Returns the dot product of one matrix row and `terms`. Starts from the last term, whose coefficient is often 1.
template <const auto& Coefficients, int Row, int Count>
EIGEN_ALWAYS_INLINE Vector dotRow(const Vector (&terms)[Count]) {
    Vector sum = splat(-0.F);
    unroll<Count>([&](auto reverseIndex) {
        constexpr float factor = Coefficients[Row][Count - 1 - reverseIndex];
        if constexpr (factor != 0) sum += factor * terms[Count - 1 - reverseIndex];
    });
    return sum;
}

template <const auto& Coefficients, typename Epilogue>
[[gnu::flatten]] void transform(const WinogradTransformArgs args, Epilogue epilogue) {
    constexpr int outputSize = Coefficients.size();
    constexpr int inputSize = Coefficients[0].size();
    for (Index repeat = 0; repeat < args.repeatCount; ++repeat) {
        forEachVector(args.length, [&](Index index, Index count) {
            const Index sourceOffset = repeat * args.sourceStride + index;
            const Index targetOffset = repeat * args.targetStride + index;
            Vector intermediate[outputSize][inputSize];
            unroll<inputSize>([&](auto column) {
                Vector terms[inputSize];
                unroll<inputSize>(
                    [&](auto row) { terms[row] = load(args.sources[row * inputSize + column] + sourceOffset, count); });
                unroll<outputSize>([&](auto row) { intermediate[row][column] = dotRow<Coefficients, row>(terms); });
            });
            unroll<outputSize>([&](auto row) {
                unroll<outputSize>([&](auto column) {
                    store(args.targets[row * outputSize + column] + targetOffset,
                          epilogue(dotRow<Coefficients, column>(intermediate[row]), index, count), count);
                });
            });
        });
    }
}

constexpr auto identity = [](const Vector& value, Index /*index*/, Index /*count*/) { return value; };

}  // namespace

void transformInputs(const WinogradTransformArgs& args) {
    transform<inputTransform>(args, identity);
}

void transformWeights(const WinogradTransformArgs& args) {
    transform<weightTransform>(args, identity);
}

float transformOutputs(const WinogradTransformArgs& args, const float* bias) {
    Vector magnitudes = splat(0);
    transform<outputTransform>(args, [&](const Vector& value, Index index, Index count) -> Vector {
        magnitudes += value.abs();
        return value + load(bias + index, count);
    });
    return magnitudes.sum();
}

}  // namespace opscope::simd
