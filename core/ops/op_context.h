#pragma once

#include <map>
#include <optional>

#include "core/graph/model.h"
#include "core/graph/runtime_value.h"
#include "core/ops/operator_traits.h"

namespace opscope::kernels {
class FusedElementwise;
}

namespace opscope::ops {

/// One execution of a node that has subgraphs. The executor runs them, so that it can pause inside.
class ControlFlow {
public:
    /// Either a subgraph to run on `values` or, if `graph` is `noId`, the node's outputs.
    struct Continuation {
        GraphId graph = noId;
        std::vector<RuntimeValue> values;
    };

    virtual ~ControlFlow() = default;
    virtual Continuation start() = 0;
    virtual Continuation resume(std::vector<RuntimeValue> subgraphOutputs) = 0;
};

/// Seeds the random operators of one run.
struct RngState {
    std::uint64_t seed = 0;
    /// The number of RNG calls that used the run's seed.
    std::uint64_t rngCallCount = 0;
    /// The number of RNG calls of each node that has a seed attribute.
    std::map<const Node*, std::uint64_t> rngCallCountByNode;
};

/// The measurements of one executor step, besides its duration.
struct StepMetrics {
    LoadTimer loadTimer;
    /// Set if the kernel is not the default one of the operator's category.
    const char* kernelName = nullptr;
};

/// Returns the computed value of `id`, or else its weight. Throws if it has neither.
RuntimeValue readValue(const Model& model, const std::vector<RuntimeValue>& runtimeValues, ValueId id,
                       LoadTimer* timer = nullptr);

/// The inputs and outputs of one execution of a node.
class OpContext {
public:
    /// `metrics` and `rngState` may be null; without `rngState`, a random operator throws.
    OpContext(const Model& model, const Node& node, Traits traits, std::vector<RuntimeValue>& runtimeValues,
              StepMetrics* metrics = nullptr, RngState* rngState = nullptr)
        : model_(model),
          node_(node),
          traits_(traits),
          runtimeValues_(runtimeValues),
          metrics_(metrics),
          rngState_(rngState) {}

    Index getInputCount() const { return std::ssize(node_.inputs); }
    bool hasInput(Index inputIndex) const { return inputIndex < getInputCount() && node_.inputs[inputIndex] != noId; }
    RuntimeValue getInputValue(Index inputIndex) const;
    Tensor getInput(Index inputIndex) const;
    /// Returns a null tensor for an omitted input.
    Tensor getOptionalInput(Index inputIndex) const {
        return hasInput(inputIndex) ? this->getInput(inputIndex) : Tensor();
    }
    std::vector<Tensor> getInputs(Index firstIndex = 0) const;
    std::vector<RuntimeValue> getInputValues(Index firstIndex = 0) const;
    /// Returns an empty list for an omitted input.
    std::vector<Index> getInts(Index inputIndex) const;
    /// The input must have exactly one element.
    Index getInt(Index inputIndex) const;
    double getDouble(Index inputIndex) const;
    /// Returns null unless the input is constant. Does not read the data.
    const Weight* getWeight(Index inputIndex) const;

    /// Returns the ID of `getWeight(inputIndex)`, or 0 if that is null.
    Index getWeightId(Index inputIndex) const;
    /// Does not read a weight's data.
    Shape getInputShape(Index inputIndex) const;

    /// Returns `nodeSeed`, varied for each later execution. Without `nodeSeed`, derives the seed from the run's seed
    /// and the RNG call count, so that two compared models get the same random numbers.
    std::uint32_t generateSeed(std::optional<std::uint32_t> nodeSeed);
    bool hasUsedRng() const { return rngCallCounter_ != nullptr; }
    /// Counts the RNG call after the operator has finished, so that a cancelled execution is repeated with the same
    /// seed.
    void commitRngCall();

    Index getOutputCount() const { return std::ssize(node_.outputs); }
    bool hasOutput(Index outputIndex) const {
        return outputIndex < getOutputCount() && node_.outputs[outputIndex] != noId;
    }
    void setOutput(Index outputIndex, RuntimeValue value);
    /// Skips the rounding of `ComputesInFloat32`.
    void setExactOutput(Index outputIndex, RuntimeValue value);

    /// Requires `hasOutput(outputIndex)`.
    const RuntimeValue& getOutput(Index outputIndex) const { return runtimeValues_[node_.outputs[outputIndex]]; }

    /// Delegates the rest of this execution to `controlFlow`.
    void setControlFlow(std::unique_ptr<ControlFlow> controlFlow) { controlFlow_ = std::move(controlFlow); }
    std::unique_ptr<ControlFlow> takeControlFlow() { return std::move(controlFlow_); }

    // Both return null outside an executor.
    LoadTimer* getLoadTimer() const { return metrics_ ? &metrics_->loadTimer : nullptr; }
    const char** getKernelNameSlot() const { return metrics_ ? &metrics_->kernelName : nullptr; }

    /// In a fused run, the elementwise nodes that follow this one; else null.
    kernels::FusedElementwise* epilogue = nullptr;

private:
    ElementType findFirstFloatType() const;

    const Model& model_;
    const Node& node_;
    Traits traits_;
    std::vector<RuntimeValue>& runtimeValues_;
    StepMetrics* metrics_;
    RngState* rngState_;
    std::uint64_t* rngCallCounter_ = nullptr;
    std::unique_ptr<ControlFlow> controlFlow_;
};

}  // namespace opscope::ops
