#pragma once

#include "kernels/base/function_ref.h"
#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Returns `count` consecutive slices from `first`, along the first axis of a tensor that may still be in a file.
using RowReader = FunctionRef<Tensor(Index first, Index count)>;

/// The B matrices of a GEMM, each [K, columns], split into column panels as wide as a register tile. Panels are
/// row-major, and the last is padded to a multiple of the vector width. int16 and int8 matrices are packed into int32
/// along K.
class PackedMatrices {
public:
    /// Packs `matrices`, [..., K, columns] in any layout.
    explicit PackedMatrices(const Tensor& matrices);

    /// Packs one matrix stored as [K, columns]. Reads it in chunks, so the unpacked matrix is never fully in memory.
    static PackedMatrices fromRows(ElementType type, Index kSize, Index columnCount, RowReader readRows);
    /// Like `fromRows`, for consecutive matrices stored as [columns, K], such as convolution filters.
    static PackedMatrices fromColumns(ElementType type, const Shape& batchShape, Index kSize, Index columnCount,
                                      RowReader readRows);

    ElementType getType() const { return type_; }
    /// Returns the dimensions of the leading axes.
    const Shape& getBatchShape() const { return batchShape_; }
    /// Returns the strides, in matrices, that broadcast this batch to `batchShape`.
    Shape computeBatchStrides(const Shape& batchShape) const;
    Index getKSize() const { return kSize_; }
    /// Returns the row count of a panel, which is K in packed words.
    Index getPackedKSize() const { return packedKSize_; }
    Index getColumnCount() const { return columnCount_; }
    Index getPanelWidth() const { return panelWidth_; }

    /// Returns `bias` plus the correction for the `zeroPoint` of A. Applies to int8 matrices. `bias` may be null.
    Tensor foldZeroPointIntoBias(const Tensor& bias, std::uint8_t zeroPoint) const;

    template <typename T>
    const T* getPanel(Index matrixIndex, Index firstColumn) const {
        return storage_.data<T>() + (matrixIndex * paddedColumnCount_ + firstColumn) * packedKSize_;
    }

private:
    PackedMatrices(ElementType type, const Shape& batchShape, Index kSize, Index columnCount);
    /// Packs the block `source`, [..., rows, columns]. The block must start at a panel boundary and end at one or at
    /// the last column. `firstRow` must be a multiple of the pack factor.
    void packBlock(const Tensor& source, Index firstMatrix, Index firstRow, Index firstColumn) const;
    /// Must be called after all blocks are packed.
    void sumColumns();

    ElementType type_;
    Shape batchShape_;
    Index kSize_;
    Index packedKSize_;
    Index columnCount_;
    Index panelWidth_;
    Index paddedColumnCount_;
    Tensor storage_;
    Tensor columnSums_;
};

}  // namespace opscope::kernels
