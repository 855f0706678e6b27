#pragma once

#include <set>

#include "core/inputs/input_generation.h"

namespace opscope {

using DimensionSizes = std::map<std::string, Index>;

/// The constraints on a model's inputs that are known before any input is generated.
struct InputProblem {
    /// The inputs whose shapes the user has set, directly or by providing values.
    std::map<ValueId, Shape> shapes;
    /// The named dimensions that the user has set, or that follow from `shapes`.
    DimensionSizes dimensions;
    std::map<ValueId, Tensor> providedValues;
    /// The inputs that need a shape. Each must declare its rank.
    std::vector<ValueId> unshapedInputs;
    /// The inputs whose values Opscope generates.
    std::set<ValueId> generatedInputs;
    /// Whether the user has set the values of an integer input, such as token ids.
    bool hasProvidedIds = false;
};

/// One axis of an input, whose size the solver chose.
struct GeneratedDimension {
    ValueId input = noId;
    Index axis = 0;
};

struct InputSolution {
    /// Contains the shape of every input of the problem.
    GenerationContext context;
    /// The generated inputs whose values the graph constrains, such as shapes and axes.
    std::map<ValueId, GeneratedTensor> operands;
    std::vector<GeneratedDimension> generatedDimensions;
};

/// Chooses dynamic dimensions and shape operands that satisfy the constraints of the graph's nodes. If no solution is
/// found, returns the best attempt, so that a run can report the failing node.
InputSolution solveInputs(const Model& model, const InputProblem& problem);

}  // namespace opscope
