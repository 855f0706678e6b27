#pragma once

#include "kernels/elementwise/fused_elementwise.h"

namespace opscope::kernels {

/// A FusedElementwise compiled for a result shape, which is treated as a matrix: the innermost axis in memory is the
/// columns, and all other axes are the rows. If no output candidate is compatible, the kernel is empty and does
/// nothing.
class FusedKernel {
public:
    enum class RowCoverage : std::uint8_t { Partial, Full };

    /// Compiles an epilogue for a kernel that produces the input of `fusion`. `fusion` may be null, and must outlive
    /// this object.
    FusedKernel(FusedElementwise* fusion, const Shape& shape, const Shape& memoryOrder,
                RowCoverage rowCoverage = RowCoverage::Partial);

    explicit operator bool() const { return !steps_.empty(); }

    ElementType getResultTypeOr(ElementType inputType) const { return *this ? resultType_ : inputType; }

    /// Processes a submatrix whose input values start at `source` and whose results start at `target`.
    void apply(simd::Operand source, simd::Operand target, Index firstRow, Index rowCount, Index firstColumn,
               Index columnCount) const;
    /// Processes a submatrix in place.
    void apply(const simd::Operand& values, Index firstRow, Index rowCount, Index firstColumn,
               Index columnCount) const {
        apply(values, values, firstRow, rowCount, firstColumn, columnCount);
    }

    /// Runs a `fusion` that has only tensor operands. Returns a null tensor if no output candidate is compatible.
    static Tensor run(FusedElementwise& fusion);
    static Tensor run(FusedElementwise& fusion, FusedElementwise::Slot outputSlot);

private:
    /// The location from which a step reads a block, or to which it writes one.
    struct Location {
        enum class Kind : std::uint8_t { Input, Result, Operand, Scratch, RowScalarScratch };
        Kind kind = Kind::Input;
        int index = 0;
    };

    /// The loop of one node, or a pipeline of the stages of several nodes.
    struct Step {
        const std::function<void(const simd::Block&)>* loop = nullptr;
        /// The pipeline's input, followed by one input per stage.
        std::array<Location, 13> inputs;
        std::array<const simd::Stage*, 12> stages{};
        std::size_t inputCount = 0;
        simd::PipelineType inputType = simd::PipelineType::Float;
        Location output;
        bool storesBytes = false;
        /// Whether the step computes one value per row.
        bool isRowScalar = false;
    };

    class Compiler;

    FusedKernel() = default;
    void layOutOperands(const Shape& shape, const Shape& order, bool keepsColumns);
    void applyBlock(const simd::Operand& source, const simd::Operand& target, Index row, Index rowCount, Index column,
                    Index columnCount) const;

    ElementType resultType_ = ElementType::Float32;
    std::vector<Step> steps_;
    std::vector<Tensor> operands_;
    /// The matrix dimensions (planes, rows, columns), merged where all operands allow it, and each operand's strides.
    Shape sizes_;
    std::vector<Shape> strides_;
    int scratchCount_ = 0;
    bool needsFullRows_ = false;
};

}  // namespace opscope::kernels
