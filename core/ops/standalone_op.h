#pragma once

#include "core/ops/operator_def.h"

namespace opscope::ops {

/// A registered operator as a function of tensors, for implementing operators in terms of others.
class StandaloneOp {
public:
    static constexpr int defaultOpset = 21;

    explicit StandaloneOp(std::string op, std::vector<Attribute> attributes = {}, int opset = defaultOpset);

    /// `node` must have no subgraphs.
    explicit StandaloneOp(const Node& node);

    /// Returns the first output. A null tensor in `inputs` is an omitted optional input.
    Tensor operator()(const std::vector<Tensor>& inputs) const { return run(inputs, 1).front(); }
    std::vector<Tensor> run(const std::vector<Tensor>& inputs, Index outputCount) const;
    /// Appends the operator to `fusion` and returns the output slot. The operator must support fusion.
    FusedElementwise::Slot appendToFusion(FusedElementwise& fusion,
                                          std::initializer_list<FusedElementwise::Slot> inputs) const;

private:
    Traits traits_;
    OpKernel kernel_;
};

/// Returns the activation function `name`, as used by recurrent and fused operators. Pops the function's parameters
/// from the front of `alphas` and `betas`, and uses the default if a list is empty.
std::function<Tensor(const Tensor&)> makeActivation(std::string_view name, std::vector<float>& alphas,
                                                    std::vector<float>& betas);

}  // namespace opscope::ops
