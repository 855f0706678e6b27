#include <numeric>

#include "kernels/simd/functions.h"
#include "kernels/simd/loops.h"

namespace opscope::simd {
namespace {

/// An input with column stride 0 is read from a splat, so that one loop handles every mix of rows and scalars.
template <typename Function, int... Input>
[[gnu::flatten]] void mapInputs(const Block block, Function function, std::integer_sequence<int, Input...> /*inputs*/) {
    for (Index row = 0; row < block.rowCount; ++row) {
        const auto getRow = [&](const Operand& operand) {
            return static_cast<float*>(operand.data) + row * operand.rowStride;
        };
        const Vector splats[] = {splat(*getRow(block.inputs[Input]))...};
        const float* const sources[] = {
            (block.inputs[Input].columnStride == 0 ? splats[Input].data() : getRow(block.inputs[Input]))...};
        float* const target = getRow(block.output);
        forEachVector(block.columnCount, [&](Index index, Index count) {
            store(target + index, function(load(sources[Input] + index * block.inputs[Input].columnStride, count)...),
                  count);
        });
    }
}

/// Short rows, as with few channels, waste lanes and are dominated by loop overhead. This class merges several rows
/// that are contiguous in memory into one, and replicates the inputs that are broadcast across rows.
class MergedRows {
public:
    MergedRows(const Block& block, int inputCount) : merged(block), remainder(block) {
        const Index columnCount = block.columnCount;
        merged.rowCount = 0;
        if (columnCount > maxRowLength / 4 || block.rowCount < 16) return;
        const Index rowMultiple = laneCount / std::gcd(columnCount, laneCount);
        const Index mergeFactor = maxRowLength / (rowMultiple * columnCount) * rowMultiple;
        const auto isContiguous = [&](const Operand& operand) {
            return operand.columnStride == 1 && operand.rowStride == columnCount;
        };
        const auto canMerge = [&](const Operand& input) { return input.rowStride == 0 || isContiguous(input); };
        const bool shouldMerge = mergeFactor > 1 && block.rowCount >= 4 * mergeFactor && isContiguous(block.output) &&
                                 std::all_of(block.inputs.begin(), block.inputs.begin() + inputCount, canMerge);
        if (!shouldMerge) return;
        merged.rowCount = block.rowCount / mergeFactor;
        merged.columnCount *= mergeFactor;
        remainder.rowCount -= merged.rowCount * mergeFactor;
        const auto advance = [&](Operand& mergedOperand, Operand& remaining) {
            mergedOperand.rowStride *= mergeFactor;
            remaining.data = static_cast<float*>(mergedOperand.data) + merged.rowCount * mergedOperand.rowStride;
        };
        advance(merged.output, remainder.output);
        for (int index = 0; index < inputCount; ++index) {
            Operand& input = merged.inputs[index];
            advance(input, remainder.inputs[index]);
            if (input.rowStride != 0 || input.columnStride == 0) continue;
            for (Index repeat = 0; repeat < mergeFactor; ++repeat)
                std::copy_n(static_cast<float*>(input.data), columnCount, &repeated_[index][repeat * columnCount]);
            input.data = repeated_[index].data();
        }
    }

    Block merged;
    Block remainder;

private:
    static constexpr Index maxRowLength = 256;
    alignas(Vector) std::array<std::array<float, maxRowLength>, 4> repeated_;
};

template <int InputCount, typename Function>
void map(const Block& block, Function function) {
    const MergedRows mergedRows(block, InputCount);
    for (const Block* part : {&mergedRows.merged, &mergedRows.remainder})
        mapInputs(*part, function, std::make_integer_sequence<int, InputCount>{});
}

template <typename From, typename To>
void convert(const Block& block) {
    const Operand& input = block.inputs[0];
    for (Index row = 0; row < block.rowCount; ++row) {
        const From* source = static_cast<const From*>(input.data) + row * input.rowStride;
        To* target = static_cast<To*>(block.output.data) + row * block.output.rowStride;
        Index index = 0;
        for (; input.columnStride == 1 && index + laneCount <= block.columnCount; index += laneCount)
            Eigen::Array<To, laneCount, 1>::Map(target + index) =
                Eigen::Array<From, laneCount, 1>::Map(source + index).template cast<To>();
        for (; index < block.columnCount; ++index) target[index] = static_cast<To>(source[index * input.columnStride]);
    }
}

}  // namespace

void convertHalfToFloat(const Block& block) {
    convert<Eigen::half, float>(block);
}

void convertFloatToHalf(const Block& block) {
    convert<float, Eigen::half>(block);
}

void unary(Unary function, UnaryParameters parameters, const Block& block) {
    visitFunction(function, parameters, [&](auto vectorFunction) { map<1>(block, vectorFunction); });
}

void binary(Binary function, const Block& block) {
    visitFunction(function, [&](auto vectorFunction) { map<2>(block, vectorFunction); });
}

void power(const Block& block) {
    map<2>(block, [](const Vector& base, const Vector& exponent) -> Vector { return base.pow(exponent); });
}

void shiftAndScale(const Block& block) {
    using V = const Vector&;
    map<4>(block, [](V x, V mean, V scale, V bias) -> Vector { return (x - mean) * scale + bias; });
}

void select(const Block& block) {
    using V = const Vector&;
    map<3>(block, [](V flag, V a, V b) -> Vector { return flag.cwiseTypedEqual(splat(0)).select(b, a); });
}

}  // namespace opscope::simd
