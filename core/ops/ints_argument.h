#pragma once

#include "core/ops/operator_def.h"
#include "kernels/base/cast.h"

namespace opscope::ops {

/// An integer list that is an attribute before `inputSinceOpset` and an input from that opset on.
class IntsArgument {
public:
    IntsArgument(Attributes& attributes, std::string_view name, int inputSinceOpset, Index input) : inputIndex_(input) {
        if (attributes.getOpset() < inputSinceOpset) attribute_ = attributes.find<std::vector<Index>>(name);
    }

    bool isPresent(const OpContext& context) const { return attribute_ || context.hasInput(inputIndex_); }
    /// Returns an empty vector if the argument is absent.
    std::vector<Index> read(const OpContext& context) const {
        return attribute_ ? *attribute_ : context.getInts(inputIndex_);
    }
    /// Returns the attribute if present, else the elements of `input`, which may be a null tensor.
    std::vector<Index> read(const Tensor& input) const {
        return attribute_ ? *attribute_ : input ? kernels::toIntegers(input) : std::vector<Index>{};
    }

private:
    std::optional<std::vector<Index>> attribute_;
    Index inputIndex_;
};

}  // namespace opscope::ops
