#pragma once

#include "core/compare/compared_run.h"
#include "core/compare/difference.h"
#include "core/compare/mismatch.h"
#include "core/inputs/inputs.h"

namespace opscope {

/// The default of --atol or --rtol if only the other option is set.
constexpr double defaultUserTolerance = 1e-5;

/// What to compare a session's model, the first model or A, with.
struct CompareRequest {
    /// A model or a dump. If empty, the first model is compared with itself.
    std::filesystem::path second;
    /// The precision that the second model runs at.
    ElementType precision = ElementType::Float32;
    InputRequest inputs;
    /// Set if the second model runs on different inputs than the first.
    std::optional<InputRequest> secondInputs;
    ToleranceOverride tolerance;
    /// Excludes the positions where the mask input is 0 from the accumulated errors and the layer effects.
    bool skipsPadding = false;
    /// Takes the outputs of B (of A if B is a dump) from a fused run. The culprit search still runs unfused.
    bool isFused = false;
    /// Applied to A. B gets the overrides of inputs, or all overrides if B is the same model.
    std::vector<TensorOverride> overrides;
    /// Applied to B instead of `overrides` if `secondInputs` is set.
    std::vector<TensorOverride> secondOverrides;
};

/// Index 0 is run A and index 1 is run B.
template <typename T>
using PerRun = std::array<T, 2>;

struct TensorPair {
    PerRun<ValueId> values{};
    /// The difference between the two runs without substitutions.
    Difference accumulated;
    /// The difference when the preceding nodes get the reference's inputs. Empty if the runs have different inputs.
    std::optional<Difference> local;
    bool isOutput = false;
    bool isCulprit = false;
};

struct Culprit {
    /// In execution order.
    PerRun<std::vector<NodeId>> nodes;
    /// The index of the culprit's result in `Comparison::pairs`.
    std::size_t pairIndex = 0;
    /// Empty if no cause was found.
    std::string cause;
    /// Whether substituting the reference's value restored downstream matches.
    bool isConfirmed = false;
    /// The candidate's region and its expected result, used to write a reproducer. `extractedModel` may be empty.
    ExtractedModel extractedModel;
    RuntimeValue expected;
    /// The maximum error attributable to rounding, relative to the result's scale.
    double maxError = 0;
};

/// A few nodes that run at a lower precision than their counterparts.
struct Layer {
    std::string name;
    /// A node of the higher-precision model; `noId` for the rounding of an input.
    NodeId node = noId;
    std::size_t pairIndex = 0;
    /// The output error if only this layer runs at the lower precision.
    double effect = 0;
    /// Describes an input channel whose magnitude is far larger than the others; empty if there is none.
    std::string outlier;
};

/// A value that is outside the fp16 range or close to its limit.
struct RangeFinding {
    std::string name;
    bool isConstant = false;
    /// The node of the higher-precision model that should stay in float32 because of this value.
    NodeId node = noId;
    double peak = 0;
    std::string text;
};

/// Immutable.
struct Comparison {
    CompareRequest request;
    PerRun<ComparedRun> runs;
    /// The index of the run whose values were substituted into the other run.
    int referenceIndex = 0;
    Inputs inputs;
    /// In execution order.
    std::vector<TensorPair> pairs;
    std::vector<Culprit> culprits;
    /// Sorted by descending effect.
    std::vector<Layer> layers;
    std::vector<RangeFinding> ranges;
    std::vector<std::string> notes;
    bool isEqual = false;
    /// Whether tensors were paired by name, without a culprit search. With different inputs or an override of a
    /// computed tensor, a difference does not imply that the nodes differ.
    bool isPairedByName = false;

    /// Returns the pair's value in run `runIndex`, dequantized if it is quantized and its counterpart is float.
    RuntimeValue getPairValue(const TensorPair& pair, int runIndex) const;
    std::vector<std::filesystem::path> getInputFiles() const;
    /// Returns the nodes of the higher-precision model that should stay in float32.
    std::vector<NodeId> getNodesToKeepInFloat32() const;
};

/// Completes `comparison`, of which Session::compare has set `request`, `runs`, `referenceIndex`, `inputs` and
/// `isPairedByName`.
Comparison compareRuns(Comparison comparison, const ExecutionContext& context);

}  // namespace opscope
