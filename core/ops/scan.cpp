#include "core/ops/registry.h"
#include "core/ops/scan_outputs.h"
#include "kernels/base/copy.h"
#include "kernels/movement/pad.h"

namespace opscope::ops {
namespace {

struct ScanOptions {
    const Model& model;
    GraphId subgraph;
    Index stateCount;
    std::vector<Index> inputAxes;
    std::vector<Index> inputDirections;
    std::vector<Index> outputAxes;
    std::vector<Index> outputDirections;
};

class Scan : public ControlFlow {
public:
    /// `inputs` holds the initial states, followed by the scan inputs.
    Scan(const ScanOptions& options, const std::vector<RuntimeValue>& inputs)
        : options_(options),
          states_(inputs.begin(), inputs.begin() + options.stateCount),
          scanOutputs_(options.outputAxes.size()) {
        for (std::size_t index = 0; index < options.inputAxes.size(); ++index) {
            const Tensor& x = inputs[options.stateCount + index].tensor();
            const Index axis = resolveAxis(options.inputAxes[index], x.rank());
            const Tensor sequence = x.permute(Shape{axis} + getComplementAxes({axis}, x.rank()));
            scanInputs_.push_back(options.inputDirections[index] != 0 ? kernels::flip(sequence, 0) : sequence);
            if (sequence.shape()[0] != getLength())
                fail("the scan inputs have sequence lengths {} and {}, which must be equal", getLength(),
                     sequence.shape()[0]);
        }
    }

    Continuation start() override {
        Continuation next{step_ < getLength() ? options_.subgraph : noId, states_};
        if (next.graph != noId) {
            for (const Tensor& x : scanInputs_) next.values.emplace_back(kernels::selectIndex(x, 0, step_));
            return next;
        }
        for (std::size_t index = 0; index < scanOutputs_.size(); ++index) {
            if (options_.outputDirections[index] != 0) std::ranges::reverse(scanOutputs_[index]);
            const ValueId outputId = options_.model.graphs[options_.subgraph].outputs[next.values.size()];
            next.values.emplace_back(
                stackScanOutput(scanOutputs_[index], options_.model.values[outputId].type, options_.outputAxes[index]));
        }
        return next;
    }

    Continuation resume(std::vector<RuntimeValue> subgraphOutputs) override {
        std::copy_n(subgraphOutputs.begin(), states_.size(), states_.begin());
        for (std::size_t index = 0; index < scanOutputs_.size(); ++index)
            scanOutputs_[index].push_back(subgraphOutputs[states_.size() + index].tensor());
        ++step_;
        return start();
    }

private:
    Index getLength() const { return scanInputs_.front().shape()[0]; }

    const ScanOptions& options_;
    std::vector<RuntimeValue> states_;
    std::vector<Tensor> scanInputs_;
    std::vector<std::vector<Tensor>> scanOutputs_;
    Index step_ = 0;
};

/// Scan at opset 8: axis 0 of every tensor is the batch, and each batch entry is a Scan with its own length.
class BatchedScan : public ControlFlow {
public:
    BatchedScan(const ScanOptions& options, const OpContext& context)
        : options_(options),
          inputs_(context.getInputs(1)),
          lengths_(context.getInts(0)),
          results_(options.stateCount + options.outputAxes.size()) {
        if (inputs_.back().rank() < 2)
            fail("the last scan input is {}, but must have a batch axis and a sequence axis", describe(inputs_.back()));
        const Shape& shape = inputs_.back().shape();
        if (lengths_.empty()) lengths_.assign(shape[0], shape[1]);
        for (const Tensor& x : inputs_)
            if (x.rank() == 0 || x.shape()[0] != std::ssize(lengths_) || lengths_.empty())
                fail("an input is {}, but its batch size must be positive and equal to {}", describe(x),
                     lengths_.size());
    }

    Continuation start() override {
        const Index batchIndex = std::ssize(results_.front());
        if (batchIndex == std::ssize(lengths_)) {
            Continuation outputs;
            for (const std::vector<Tensor>& batch : results_) outputs.values.emplace_back(kernels::stack(batch, 0));
            return outputs;
        }
        std::vector<RuntimeValue> inputs;
        for (const Tensor& x : inputs_) {
            const Tensor batchSlice = kernels::selectIndex(x, 0, batchIndex);
            inputs.emplace_back(
                std::ssize(inputs) < options_.stateCount
                    ? batchSlice
                    : kernels::slice(batchSlice, resolveAxis(0, batchSlice.rank()), 0, lengths_[batchIndex], 1));
        }
        scan_ = std::make_unique<Scan>(options_, inputs);
        return continueScan(scan_->start());
    }

    Continuation resume(std::vector<RuntimeValue> subgraphOutputs) override {
        return continueScan(scan_->resume(std::move(subgraphOutputs)));
    }

private:
    Continuation continueScan(Continuation next) {
        if (next.graph != noId) return next;
        for (Index index = 0; index < std::ssize(results_); ++index) {
            const Tensor& x = next.values[index].tensor();
            const Shape zeroPads = Shape::makeFilled(x.rank(), 0);
            results_[index].push_back(
                index < options_.stateCount
                    ? x
                    : kernels::pad(x, zeroPads, zeroPads.withValue(0, inputs_.back().shape()[1] - x.shape()[0]),
                                   kernels::PadMode::Constant, kernels::makeZeroScalar(x.type())));
        }
        return start();
    }

    const ScanOptions& options_;
    std::vector<Tensor> inputs_;
    std::vector<Index> lengths_;
    std::vector<std::vector<Tensor>> results_;
    std::unique_ptr<Scan> scan_;
};

/// Runs the subgraph on each sequence element. Tensor inputs are passed unchanged to every iteration.
class SequenceMap : public ControlFlow {
public:
    SequenceMap(GraphId subgraph, std::vector<RuntimeValue> inputs, std::size_t outputCount)
        : subgraph_(subgraph), inputs_(std::move(inputs)), results_(outputCount) {
        for (const RuntimeValue& input : inputs_)
            if (input.isSequence() && input.sequence().size() != getLength())
                fail("the input sequences have lengths {} and {}, which must be equal", getLength(),
                     input.sequence().size());
    }

    Continuation start() override {
        if (itemIndex_ == getLength()) return {noId, {results_.begin(), results_.end()}};
        Continuation next{subgraph_};
        for (const RuntimeValue& input : inputs_)
            next.values.push_back(input.isSequence() ? input.sequence()[itemIndex_] : input);
        return next;
    }

    Continuation resume(std::vector<RuntimeValue> subgraphOutputs) override {
        for (std::size_t index = 0; index < results_.size(); ++index)
            results_[index].push_back(std::move(subgraphOutputs[index]));
        ++itemIndex_;
        return start();
    }

private:
    std::size_t getLength() const { return inputs_.at(0).sequence().size(); }

    GraphId subgraph_;
    std::vector<RuntimeValue> inputs_;
    std::vector<RuntimeValue::Sequence> results_;
    std::size_t itemIndex_ = 0;
};

OpKernel prepareScan(Attributes& attributes) {
    const bool isBatched = attributes.getOpset() < 9;
    const GraphId subgraph = attributes.require<Subgraph>("body").graph;
    const auto scanInputCount = attributes.require<Index>("num_scan_inputs");
    const Index inputCount = std::ssize(attributes.getNode().inputs) - (isBatched ? 1 : 0);
    const Index outputCount = std::ssize(attributes.getModel().graphs[subgraph].outputs);
    if (scanInputCount < 1 || scanInputCount > inputCount ||
        outputCount < std::max<Index>(inputCount - scanInputCount, 1))
        fail("num_scan_inputs is {}, which is invalid for {} inputs and a body subgraph with {} outputs",
             scanInputCount, inputCount, outputCount);
    const auto readIntsOrZeros = [&](std::string_view name, Index count) {
        std::vector<Index> values = attributes.getInts(name);
        if (!values.empty() && std::ssize(values) != count)
            fail("{} is {}, but must have {} entries", name, toString(values), count);
        values.resize(count);
        return values;
    };
    const Index stateCount = inputCount - scanInputCount;
    const ScanOptions options{attributes.getModel(),
                              subgraph,
                              stateCount,
                              readIntsOrZeros("scan_input_axes", scanInputCount),
                              readIntsOrZeros(isBatched ? "directions" : "scan_input_directions", scanInputCount),
                              readIntsOrZeros("scan_output_axes", outputCount - stateCount),
                              readIntsOrZeros("scan_output_directions", outputCount - stateCount)};
    return [=](OpContext& context) {
        if (isBatched)
            context.setControlFlow(std::make_unique<BatchedScan>(options, context));
        else
            context.setControlFlow(std::make_unique<Scan>(options, context.getInputValues()));
    };
}

OpKernel prepareSequenceMap(Attributes& attributes) {
    const GraphId subgraph = attributes.require<Subgraph>("body").graph;
    const std::size_t outputCount = attributes.getModel().graphs[subgraph].outputs.size();
    return [=](OpContext& context) {
        context.setControlFlow(std::make_unique<SequenceMap>(subgraph, context.getInputValues(), outputCount));
    };
}

}  // namespace

OperatorDefs getScanOperators() {
    return {
        {"Scan", 8, unlimitedCount, Category::ControlFlow, AcceptsStrides, prepareScan},
        {"SequenceMap", 17, unlimitedCount, Category::ControlFlow, AcceptsStrides, prepareSequenceMap},
    };
}

}  // namespace opscope::ops
