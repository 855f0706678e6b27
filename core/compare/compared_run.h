#pragma once

#include "core/runtime/executor.h"
#include "core/weights/tensor_dump.h"
#include "kernels/quantize/quantization.h"

namespace opscope {

/// Ordered from the highest precision to the lowest.
enum class PrecisionClass : std::uint8_t { Full, Float16, BFloat16, Quantized };

/// One operand of a comparison: a model with its trace, or a dump, represented as a model that has only inputs.
struct ComparedRun {
    Trace trace;
    /// "A" or "B".
    std::string label;
    bool isDump = false;
    /// Indexed by ValueId. True for the outputs and for the main graph's values that depend on the input data.
    std::vector<bool> isData;
    /// The lowest precision of any node.
    PrecisionClass precisionClass = PrecisionClass::Full;

    ComparedRun() = default;
    ComparedRun(Trace runTrace, std::string name);
    ComparedRun(const TensorDump& dump, std::string name);

    const Model& getModel() const { return trace.plan->getModel(); }
    /// Runs `plan`, another plan of the same model, on this run's inputs. Retains only the outputs.
    Trace runWithPlan(const PlanPtr& plan, const ExecutionContext& context) const;
    /// Returns the values for which `isData` is true, in execution order.
    std::vector<ValueId> getDataValues() const;
    /// Returns the dependencies of `node` for which `isData` is true.
    std::vector<ValueId> getDataInputs(NodeId node) const;
    /// Returns the ONNX operator of `node`; for a Paddle operator, that of the last node of its lowering.
    const std::string& getEffectiveOp(NodeId node) const;
    bool hasTrait(NodeId node, ops::Traits trait) const;
    /// Returns the precision that `node` itself computes in.
    PrecisionClass getPrecisionClass(NodeId node) const;
    /// Returns the scale and zero point that a consumer applies to the 8-bit value `valueId`, if they are constant.
    std::optional<kernels::QuantizationParameters> findQuantization(ValueId valueId) const;
};

/// The subgraph that computes `end` from already matched values, which are its `inputs`.
struct Region {
    ValueId end = noId;
    /// In execution order. Excludes nodes that depend only on weights and shapes.
    std::vector<NodeId> nodes;
    std::vector<ValueId> inputs;
};

/// Traverses backward from `end` to the values that satisfy `isBoundary`. Stops after more than `maxNodes` nodes.
Region findRegion(const ComparedRun& run, ValueId end, FunctionRef<bool(ValueId)> isBoundary,
                  std::size_t maxNodes = std::numeric_limits<std::size_t>::max());

/// A region as a standalone, standard ONNX model.
struct ExtractedModel {
    PlanPtr plan;
    Feeds feeds;

    /// Returns an empty value if the run fails. Throws if memory runs out, since that is not a defect of the region.
    RuntimeValue computeOutput() const;
};

/// `values` is indexed by the ValueIds of `run`.
ExtractedModel extractRegion(const ComparedRun& run, const Region& region, const std::vector<RuntimeValue>& values);

}  // namespace opscope
