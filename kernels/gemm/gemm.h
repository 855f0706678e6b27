#pragma once

#include "kernels/elementwise/fused_kernel.h"
#include "kernels/gemm/packed_matrices.h"

namespace opscope::kernels {

/// A set of offsets into a tensor: all sums of index * `strides[axis]`, with each index below `sizes[axis]`.
struct OffsetGrid {
    Shape sizes;
    Shape strides;

    /// Returns the Cartesian product of the grids, with `inner` varying fastest.
    friend OffsetGrid operator+(const OffsetGrid& outer, const OffsetGrid& inner) {
        return {outer.sizes + inner.sizes, outer.strides + inner.strides};
    }
};

struct GemmOptions {
    /// One value per column or filter; may be null.
    Tensor bias;
    /// Fused ops to apply to the accumulators; may be null.
    FusedElementwise* epilogue = nullptr;
    /// The zero point of a uint8 A.
    std::uint8_t zeroPoint = 0;
    /// If not null, receives the name of the algorithm that a convolution selects.
    const char** kernelName = nullptr;

    void recordKernelName(const char* name) const {
        if (kernelName) *kernelName = name;
    }
};

/// A batch of GEMMs that read A in place. Matrix multiplication and convolution differ only in the offset grids.
struct GemmProblem {
    /// Packed into int32 along K if `b` is.
    const Tensor& a;
    /// The offset of each row in `a`.
    OffsetGrid rowGrid;
    /// The offsets of a row's K elements, relative to the start of the row.
    OffsetGrid kGrid;
    const PackedMatrices& b;
    /// Contiguous, with `b.getColumnCount()` values per matrix of `b`; may be null.
    const Tensor& bias;
    const Tensor& result;
    Index resultRowStride;
    /// Applied to each block of the result while the block is still in cache.
    const FusedKernel& fusedKernel;

    Shape batchShape;
    /// Strides of the batch axes: in elements for `a` and `result`, and in matrices for `b`.
    Shape aBatchStrides;
    Shape bBatchStrides;
    Shape resultBatchStrides;
};

void runGemm(const GemmProblem& problem);

/// Returns all offsets of `grid` in row-major order.
std::vector<Index> computeOffsets(const OffsetGrid& grid);

}  // namespace opscope::kernels
