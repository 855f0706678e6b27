#include "core/ops/stateful_layers.h"

#include <cmath>

#include "core/ops/standalone_op.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/sequence/attention.h"
#include "kernels/sequence/linear_attention.h"

namespace opscope::ops {
namespace {

Tensor readStateOrZeros(const OpContext& context, Index input, ElementType type, const Shape& shape) {
    return context.hasInput(input) ? requireShape(context.getInput(input), shape, "past_state")
                                   : kernels::makeCopy(kernels::makeZeroScalar(type), shape);
}

class LinearAttention {
public:
    explicit LinearAttention(Attributes& attributes)
        : queryHeadCount_(attributes.require<Index>("q_num_heads")),
          keyHeadCount_(attributes.require<Index>("kv_num_heads")),
          valueHeadCount_(attributes.getOpset() >= 29 ? attributes.getInt("v_num_heads", 0) : 0),
          scale_(attributes.getFloat("scale", 0)),
          updateRule_(attributes.getString("update_rule", "gated_delta")) {
        attributes.getEnum<int>("update_rule", {"gated_delta", "linear", "gated", "delta"});
        attributes.ignore("chunk_size");
        if (queryHeadCount_ < 1 || keyHeadCount_ < 1 || queryHeadCount_ % keyHeadCount_ != 0)
            fail("q_num_heads is {}, but must be a positive multiple of kv_num_heads, which is {}", queryHeadCount_,
                 keyHeadCount_);
        if (valueHeadCount_ == 0)
            valueHeadCount_ = keyHeadCount_;
        else if (valueHeadCount_ < 0 || valueHeadCount_ % keyHeadCount_ != 0 || queryHeadCount_ != keyHeadCount_)
            fail(
                "v_num_heads {} requires q_num_heads {} to equal kv_num_heads {}, and must be a positive multiple of "
                "both",
                valueHeadCount_, queryHeadCount_, keyHeadCount_);
    }

    void operator()(OpContext& context) const {
        kernels::LinearAttentionInputs inputs{.query = kernels::splitHeads(context.getInput(0), queryHeadCount_)};
        const Shape& queryShape = inputs.query.shape();
        const Index keySize = queryShape[3];
        const auto readHeads = [&](Index input, Index headCount, std::string_view name) {
            return kernels::splitHeads(requireShape(context.getInput(input), {queryShape[0], queryShape[2], -1}, name),
                                       headCount);
        };
        inputs.key = readHeads(1, keyHeadCount_, "key");
        inputs.value = readHeads(2, valueHeadCount_, "value");
        const Index valueSize = inputs.value.shape()[3];
        if (keySize == 0 || valueSize == 0 || inputs.key.shape()[3] != keySize)
            fail(
                "the head sizes of query, key and value are {}, {} and {}, but must be positive and the first two "
                "equal",
                keySize, inputs.key.shape()[3], valueSize);
        inputs.initialState =
            readStateOrZeros(context, 3, inputs.query.type(), {queryShape[0], valueHeadCount_, keySize, valueSize});
        if (checkPresence(context, 4, "decay", updateRule_.starts_with("gated"))) {
            inputs.decay = readHeads(4, valueHeadCount_, "decay");
            if (const Index size = inputs.decay.shape()[3]; size != 1 && size != keySize)
                fail("decay has {} values for each head, but must have 1 or {}", size, keySize);
        }
        if (checkPresence(context, 5, "beta", updateRule_.ends_with("delta"))) {
            const Index betaHeadCount = requireRank(context.getInput(5), 3, "beta").shape()[2];
            if (betaHeadCount != 1 && betaHeadCount != valueHeadCount_)
                fail("the last dimension of beta is {}, but must be 1 or {}", betaHeadCount, valueHeadCount_);
            inputs.beta = readHeads(5, betaHeadCount, "beta");
        }
        inputs.scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<double>(keySize));

        const kernels::LinearAttentionOutputs outputs = kernels::computeLinearAttention(inputs, context.hasOutput(2));
        const ElementType stateType = context.getInputValue(context.hasInput(3) ? 3 : 0).tensor().type();
        context.setOutput(0, outputs.output);
        context.setExactOutput(1, kernels::cast(outputs.finalState, stateType));
        if (outputs.states) context.setExactOutput(2, kernels::cast(outputs.states, stateType));
    }

private:
    bool checkPresence(const OpContext& context, Index input, std::string_view name, bool isExpected) const {
        if (context.hasInput(input) != isExpected)
            fail("update_rule \"{}\" {} input {} ({})", updateRule_, isExpected ? "requires" : "does not take", input,
                 name);
        return isExpected;
    }

    Index queryHeadCount_;
    Index keyHeadCount_;
    Index valueHeadCount_;
    double scale_;
    std::string updateRule_;
};

}  // namespace

OpKernel prepareCausalConvWithState(Attributes& attributes) {
    const bool appliesSwish = attributes.getEnum<int>("activation", {"none", "silu", "swish"}) != 0;
    const Index dilation = attributes.getOpset() >= 29 ? attributes.getInt("dilation", 1) : 1;
    if (dilation < 1) fail("dilation is {}, but must be positive", dilation);
    return [=](OpContext& context) {
        const Tensor x = requireRank(context.getInput(0), 3, "the input");
        const Index channelCount = x.shape()[1];
        const Index kernelSize = requireShape(context.getInput(1), {channelCount, 1, -1}, "the weight").shape()[2];
        // The dilation has no effect on a kernel of size 1.
        const Index effectiveDilation = kernelSize == 1 ? 1 : dilation;
        if (!Shape{kernelSize - 1, effectiveDilation}.isValid())
            fail("kernel size {} with dilation {} gives an invalid state length", kernelSize, dilation);
        const Index stateLength = (kernelSize - 1) * effectiveDilation;
        const Tensor padded = kernels::concatenate(
            std::array{readStateOrZeros(context, 3, x.type(), x.shape().withValue(2, stateLength)), x}, 2);
        Tensor output = x;
        if (x.size() > 0) {
            const StandaloneOp convolve("Conv",
                                        {{"group", channelCount}, {"dilations", std::vector{effectiveDilation}}});
            output = convolve({padded, context.getInput(1), context.getOptionalInput(2)});
        }
        context.setOutput(0, appliesSwish ? kernels::unary(kernels::Unary::Swish, output, {1}) : output);
        context.setOutput(1, kernels::toContiguous(padded.slice(2, x.shape()[2], stateLength)));
    };
}

OpKernel prepareLinearAttention(Attributes& attributes) {
    return LinearAttention(attributes);
}

}  // namespace opscope::ops
