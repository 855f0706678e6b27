#pragma once

#include "core/ops/conv_matmul_common.h"
#include "core/ops/prepacked_weights.h"
#include "kernels/base/cast.h"

namespace opscope::ops {

/// Implements Conv for the operators that store their input or weight in a layout other than NCHW and OIHW.
class LayoutConv {
public:
    explicit LayoutConv(Attributes& attributes)
        : window_(readWindowOptions(attributes)), groupCount_(attributes.getInt("group", 1)) {
        if (groupCount_ < 1) fail("group is {}, but must be at least 1", groupCount_);
    }

    Index getGroupCount() const { return groupCount_; }

    /// Convolves the NCHW tensor `x` with input 1 and adds input 2. `toOihw` reorders the weight, and may depend on
    /// nothing but `layoutParameter`, since its packed result is cached.
    template <typename ToOihw>
    Tensor convolve(const OpContext& context, const Tensor& x, ToOihw toOihw, Index layoutParameter = 0) const {
        const auto packedWeights =
            getPrepackedInput(context, 1, {groupCount_, layoutParameter}, {}, [&](const Weight& stored) {
                const Tensor weight = toOihw(kernels::widenToFloat32(stored.readUncached()));
                return kernels::PackedConvWeights(
                    weight.type(), weight.shape(), groupCount_,
                    [&](Index firstRow, Index rowCount) { return weight.slice(0, firstRow, rowCount); });
            });
        return packedWeights->convolve(x, window_, {context.getOptionalInput(2)});
    }

private:
    kernels::WindowOptions window_;
    Index groupCount_;
};

}  // namespace opscope::ops
