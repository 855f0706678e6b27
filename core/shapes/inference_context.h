#pragma once

#include "core/ops/attributes.h"
#include "core/shapes/symbolic_info.h"

namespace opscope::shapes {

/// The information inferred so far on a model's values.
struct InferenceState {
    /// Indexed by ValueId.
    std::vector<SymbolicInfo> infos;
    /// Whether to assume what nearly always holds, such as that two named dimensions that broadcast together are equal.
    /// Assumptions are useful for display, but must not affect what a model computes.
    bool allowsAssumptions = false;
    Index anonymousDimCount = 0;

    SymbolicDim makeAnonymousDim() { return SymbolicDim::makeAnonymous(anonymousDimCount++); }
};

/// Thrown by a rule that lacks required information. The results that the rule has already set are kept.
struct InsufficientInfo {};

/// The context in which a rule infers the outputs of one node.
class InferenceContext {
public:
    InferenceContext(const Model& model, const Node& node, InferenceState& state)
        : attributes(model, node), outputs(node.outputs.size()), state_(state) {}

    ops::Attributes attributes;
    std::vector<SymbolicInfo> outputs;

    const Node& getNode() const { return attributes.getNode(); }
    Index getInputCount() const { return std::ssize(getNode().inputs); }
    bool hasInput(Index input) const {
        return input >= 0 && input < getInputCount() && getNode().inputs[input] != noId;
    }
    const SymbolicInfo& getInfo(ValueId valueId) const { return state_.infos[valueId]; }

    // These accessors throw InsufficientInfo if the result is unknown.
    const SymbolicInfo& getInput(Index input) const;
    const SymbolicShape& getShape(Index input) const;
    Index getRank(Index input) const { return std::ssize(getShape(input)); }
    SymbolicDim getDim(Index input, Index axis) const { return getShape(input)[resolveAxis(axis, getRank(input))]; }
    SymbolicShape getElements(Index input) const;
    /// Returns the elements of `input`, or of `attribute`, its equivalent in older opsets; empty if both are absent.
    SymbolicShape getList(Index input, std::string_view attribute);
    /// Like `getList`, but throws InsufficientInfo unless every element is static.
    std::vector<Index> getStaticList(Index input, std::string_view attribute);
    /// Returns the attribute "axis", resolved against `rank`.
    Index getAxis(Index defaultAxis, Index rank) { return resolveAxis(attributes.getInt("axis", defaultAxis), rank); }
    /// Returns the number of state inputs of a Scan node. Throws InsufficientInfo if "num_scan_inputs" is out of range.
    Index getScanStateCount();

    /// Returns `dim`, a likely but unproven result, if assumptions are allowed, and otherwise an anonymous dimension.
    SymbolicDim assumeDim(const SymbolicDim& dim) const;
    SymbolicShape broadcast(const SymbolicShape& left, const SymbolicShape& right) const;

    /// These setters ignore an output that the node does not have.
    void setShape(SymbolicShape dims, std::size_t output = 0);
    void setElementType(ElementType elementType, std::size_t output = 0);
    void setElements(std::optional<SymbolicShape> elements);

private:
    InferenceState& state_;
};

/// Infers the output shapes. Each output's element type is already set from `ShapeRule::elementType`.
using InferenceFunction = void (*)(InferenceContext&);

struct ShapeRule {
    /// Operator names, separated by spaces.
    std::string_view operators;
    InferenceFunction infer;
    /// `Undefined` means the element type of the first input.
    ElementType elementType = ElementType::Undefined;
};

using ShapeRules = std::vector<ShapeRule>;

// Each function returns the rules of one source file.
ShapeRules getArithmeticRules();
ShapeRules getDataMovementRules();
ShapeRules getLayerRules();
ShapeRules getContainerRules();
ShapeRules getMicrosoftRules();

/// Infers the outputs of `node` from its inputs and its subgraphs' outputs. Never throws: an invalid node is reported
/// at run time, with concrete shapes.
std::vector<SymbolicInfo> inferNodeOutputs(const Model& model, const Node& node, InferenceState& state);

}  // namespace opscope::shapes
