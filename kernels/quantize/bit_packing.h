#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// The layout of ONNX's Pack and Unpack. Each `groupSize` codes are the digits of one base-`radix` number, least
/// significant first, and these numbers form a little-endian bit stream.
class PackingFormat {
public:
    /// Throws unless `radix` is in [2, 256] and `radix` to the power of `groupSize` fits in int64.
    PackingFormat(Index radix, Index groupSize);

    Index getGroupSize() const { return groupSize_; }
    Index getGroupBits() const { return groupBits_; }

    /// Packs uint8 `codes` into `wordType`, which is uint8 or uint32. Each row along `axis` starts a new word.
    Tensor pack(const Tensor& codes, Index axis, ElementType wordType) const;
    Tensor unpack(const Tensor& words, Index axis, Index codeCount) const;

private:
    Index countWords(Index codeCount, ElementType wordType) const;

    Index radix_;
    Index groupSize_;
    Index groupValueCount_ = 1;
    Index groupBits_ = 0;
};

}  // namespace opscope::kernels
