#include "core/ops/loop_inputs.h"
#include "core/ops/registry.h"
#include "core/ops/scan_outputs.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"

namespace opscope::ops {
namespace {

/// Runs one subgraph once.
class SubgraphCall : public ControlFlow {
public:
    explicit SubgraphCall(Continuation continuation) : continuation_(std::move(continuation)) {}
    Continuation start() override { return std::move(continuation_); }
    Continuation resume(std::vector<RuntimeValue> subgraphOutputs) override {
        return {noId, std::move(subgraphOutputs)};
    }

private:
    Continuation continuation_;
};

class Loop : public ControlFlow {
public:
    Loop(const Model& model, GraphId subgraph, const OpContext& context)
        : model_(model),
          subgraph_(subgraph),
          maxTripCount_(context.hasInput(0) ? context.getInt(0) : std::numeric_limits<Index>::max()),
          ignoresCondition_(context.hasInput(0) && !context.hasInput(1)),
          condition_(context.hasInput(1) ? context.getInput(1) : Tensor::scalar(true)),
          carriedValues_(context.getInputValues(2)),
          scanOutputs_(model.graphs[subgraph].outputs.size() - 1 - carriedValues_.size()) {}

    Continuation start() override {
        if (condition_.size() != 1) fail("the condition is {}, but must be one boolean", describe(condition_));
        if (iteration_ >= maxTripCount_ || kernels::toIntegers(condition_).front() == 0) return {noId, takeOutputs()};
        Continuation next{subgraph_,
                          {reshapeAsDeclared(Tensor::scalar(iteration_++), 0), reshapeAsDeclared(condition_, 1)}};
        std::ranges::move(carriedValues_, std::back_inserter(next.values));
        return next;
    }

    Continuation resume(std::vector<RuntimeValue> subgraphOutputs) override {
        auto output = subgraphOutputs.begin();
        if (!ignoresCondition_) condition_ = output->tensor();
        ++output;
        for (RuntimeValue& value : carriedValues_) value = std::move(*output++);
        for (std::vector<Tensor>& slices : scanOutputs_) slices.push_back((output++)->tensor());
        return start();
    }

private:
    Tensor reshapeAsDeclared(const Tensor& value, std::size_t inputIndex) const {
        const std::vector<ValueId>& inputs = model_.graphs[subgraph_].inputs;
        if (inputIndex >= inputs.size()) return value;
        const ValueType& declaredType = model_.values[inputs[inputIndex]].type;
        return declaredType.dimensions ? kernels::reshape(value, getLoopScalarShape(declaredType)) : value;
    }

    std::vector<RuntimeValue> takeOutputs() {
        std::vector<RuntimeValue> values = std::move(carriedValues_);
        for (const std::vector<Tensor>& slices : scanOutputs_) {
            const ValueId outputId = model_.graphs[subgraph_].outputs[1 + values.size()];
            values.emplace_back(stackScanOutput(slices, model_.values[outputId].type, 0));
        }
        return values;
    }

    const Model& model_;
    GraphId subgraph_;
    Index maxTripCount_;
    /// With a trip count and no condition input, ONNX ignores the condition output of the subgraph.
    bool ignoresCondition_;
    Index iteration_ = 0;
    Tensor condition_;
    std::vector<RuntimeValue> carriedValues_;
    std::vector<std::vector<Tensor>> scanOutputs_;
};

OpKernel prepareIf(Attributes& attributes) {
    const GraphId thenBranch = attributes.require<Subgraph>("then_branch").graph;
    const GraphId elseBranch = attributes.require<Subgraph>("else_branch").graph;
    return [=](OpContext& context) {
        context.setControlFlow(std::make_unique<SubgraphCall>(
            ControlFlow::Continuation{context.getInt(0) != 0 ? thenBranch : elseBranch}));
    };
}

OpKernel prepareLoop(Attributes& attributes) {
    const GraphId subgraph = attributes.require<Subgraph>("body").graph;
    const Model& model = attributes.getModel();
    const Index carriedCount = std::max<Index>(std::ssize(attributes.getNode().inputs) - 2, 0);
    const Index outputCount = std::ssize(model.graphs[subgraph].outputs);
    if (outputCount <= carriedCount)
        fail("the body subgraph has {} outputs, but must output a condition and {} loop-carried values", outputCount,
             carriedCount);
    return [&model, subgraph](OpContext& context) {
        context.setControlFlow(std::make_unique<Loop>(model, subgraph, context));
    };
}

/// The model reader has already substituted the attributes into the function body.
OpKernel prepareFunctionCall(Attributes& attributes) {
    attributes.ignoreAll();
    const GraphId subgraph = attributes.getNode().function;
    return [subgraph, takesInputs = !attributes.getModel().graphs[subgraph].isInternal](OpContext& context) {
        ControlFlow::Continuation continuation{subgraph};
        for (Index input = 0; takesInputs && input < context.getInputCount(); ++input)
            if (context.hasInput(input)) continuation.values.push_back(context.getInputValue(input));
        context.setControlFlow(std::make_unique<SubgraphCall>(std::move(continuation)));
    };
}

}  // namespace

const OperatorDef functionCallDef{"function", 1, unlimitedCount, Category::Other, AcceptsStrides, prepareFunctionCall};

OperatorDefs getControlFlowOperators() {
    return {
        {"If", 1, 1, Category::ControlFlow, NoTraits, prepareIf},
        {"Loop", 1, unlimitedCount, Category::ControlFlow, NoTraits, prepareLoop},
    };
}

}  // namespace opscope::ops
