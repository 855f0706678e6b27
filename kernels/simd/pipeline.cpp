// A group of vectors is loaded, passed through every stage in registers, and stored. Dispatching a stage costs a few
// cycles, which are amortized over the group.

#include "kernels/simd/functions.h"
#include "kernels/simd/loops.h"

namespace opscope::simd {
namespace {

// The values and a stage's operands take half the registers.
constexpr int groupSize = 2 * panelVectors;

template <typename T>
EIGEN_ALWAYS_INLINE Vector loadAs(const T* source, Index count) {
    if constexpr (std::is_same_v<T, float>) {
        return load(source, count);
    } else if constexpr (std::is_same_v<T, std::int32_t>) {
        const Vector bits = load(reinterpret_cast<const float*>(source), count);
        return toVector(__builtin_convertvector(Native<T>(toNative(bits)), Native<float>));
    } else {
        Native<T> bytes{};
        std::memcpy(&bytes, source, std::min(count, laneCount));
        const auto integers =
            __builtin_convertvector(__builtin_convertvector(bytes, Native<std::int16_t>), Native<std::int32_t>);
        return toVector(__builtin_convertvector(integers, Native<float>));
    }
}

EIGEN_ALWAYS_INLINE void storeBytes(std::uint8_t* target, const Vector& value, Index count) {
    const auto bytes =
        __builtin_convertvector(__builtin_convertvector(toNative(value), Native<std::int32_t>), Native<std::uint8_t>);
    std::memcpy(target, &bytes, std::min(count, laneCount));
}

/// The start of a group, and whether its vectors are consecutive in one row or come from consecutive rows.
struct VectorGroup {
    Index row;
    Index column;
    Index count;
    bool isAlongRow;

    template <typename T>
    T* getStart(const Operand& operand) const {
        return static_cast<T*>(operand.data) + row * operand.rowStride + column * operand.columnStride;
    }
    Index getStride(const Operand& operand) const {
        return isAlongRow ? laneCount * operand.columnStride : operand.rowStride;
    }
};

template <typename T, int Size>
EIGEN_ALWAYS_INLINE void loadGroup(const Operand& operand, const VectorGroup& group, Native<float> (&values)[Size]) {
    const T* source = group.getStart<const T>(operand);
    const Index stride = group.getStride(operand);
    if (operand.columnStride == 0) {
        UNROLLED for (int index = 0; index < Size; ++index) values[index] =
            toNative(splat(static_cast<float>(source[index * stride])));
    } else {
        UNROLLED for (int index = 0; index < Size; ++index) values[index] =
            toNative(loadAs(source + index * stride, group.count));
    }
}

template <int Size>
struct StageApplier {
    Native<float>* values;
    const Native<float>* operands;

    template <typename Function>
    EIGEN_ALWAYS_INLINE void operator()(Function function) const {
        UNROLLED for (int index = 0; index < Size; ++index) {
            if constexpr (std::invocable<Function, Vector>)
                values[index] = toNative(function(toVector(values[index])));
            else
                values[index] = toNative(function(toVector(values[index]), toVector(operands[index])));
        }
    }
};

template <int Size>
EIGEN_ALWAYS_INLINE void runGroup(const Pipeline& pipeline, const VectorGroup group) {
    Native<float> values[Size];
    switch (pipeline.inputType) {
        case PipelineType::Float: loadGroup<float>(pipeline.input, group, values); break;
        case PipelineType::Int32: loadGroup<std::int32_t>(pipeline.input, group, values); break;
        case PipelineType::UInt8: loadGroup<std::uint8_t>(pipeline.input, group, values); break;
        default: loadGroup<std::int8_t>(pipeline.input, group, values); break;
    }
    for (const Stage& stage : pipeline.stages) {
        if (stage.isBinary) {
            Native<float> operands[Size];
            loadGroup<float>(stage.operand, group, operands);
            visitFunction(stage.binary, StageApplier<Size>{values, operands});
        } else {
            visitInlineFunction(stage.unary, stage.parameters, StageApplier<Size>{values});
        }
    }
    const Index stride = group.getStride(pipeline.output);
    if (pipeline.storesBytes) {
        auto* const target = group.getStart<std::uint8_t>(pipeline.output);
        UNROLLED for (int index = 0; index < Size; ++index)
            storeBytes(target + index * stride, toVector(values[index]), group.count);
    } else {
        auto* const target = group.getStart<float>(pipeline.output);
        UNROLLED for (int index = 0; index < Size; ++index)
            store(target + index * stride, toVector(values[index]), group.count);
    }
}

[[gnu::noinline, gnu::flatten]] void runAlongRows(const Pipeline& pipeline, Index rowCount, Index columnCount) {
    for (Index row = 0; row < rowCount; ++row)
        for (Index column = 0; column < columnCount; column += groupSize * laneCount)
            runGroup<groupSize>(pipeline, {row, column, laneCount, true});
}

template <int Size>
[[gnu::noinline, gnu::flatten]] void runAlongColumns(const Pipeline& pipeline, Index firstRow, Index endRow,
                                                     Index firstColumn, Index endColumn) {
    for (Index row = firstRow; row < endRow; row += Size)
        for (Index column = firstColumn; column < endColumn; column += laneCount)
            runGroup<Size>(pipeline, {row, column, std::min(endColumn - column, laneCount), false});
}

}  // namespace

void runPipeline(const Pipeline& pipeline) {
    const auto isDense = [&](const Operand& operand) {
        return operand.rowStride == operand.columnStride * pipeline.columnCount;
    };
    const bool isOneRow = pipeline.output.columnStride == 1 && isDense(pipeline.output) && isDense(pipeline.input) &&
                          std::ranges::all_of(pipeline.stages, [&](const Stage& stage) {
                              return !stage.isBinary || isDense(stage.operand);
                          });
    const Index rowCount = isOneRow ? std::min<Index>(pipeline.rowCount, 1) : pipeline.rowCount;
    const Index columnCount = isOneRow ? pipeline.rowCount * pipeline.columnCount : pipeline.columnCount;
    const Index alignedColumnCount = columnCount - columnCount % (groupSize * laneCount);
    const Index alignedRowCount = rowCount - rowCount % groupSize;
    if (alignedColumnCount > 0) runAlongRows(pipeline, rowCount, alignedColumnCount);
    if (alignedColumnCount == columnCount) return;
    runAlongColumns<groupSize>(pipeline, 0, alignedRowCount, alignedColumnCount, columnCount);
    runAlongColumns<1>(pipeline, alignedRowCount, rowCount, alignedColumnCount, columnCount);
}

}  // namespace opscope::simd
