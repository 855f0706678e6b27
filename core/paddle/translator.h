#pragma once

#include <unordered_map>

#include "core/paddle/lowering_context.h"
#include "core/paddle/weights.h"

namespace opscope::paddle {

/// Converts each operator to a node whose function is its lowering. An operator that cannot be lowered gets a
/// diagnostic.
Model translate(const Program& program, const Weights& weights);

/// Converts a program to SSA form: each write to a variable creates a new value.
class Translator : public Emitter {
public:
    explicit Translator(const Program& program);

    Model run(const Weights& weights) &&;

    const Program& getProgram() const { return program_; }
    /// Returns true if any operator reads `variable`.
    bool isRead(VariableId variable) const { return isRead_[getStorage(variable)]; }
    bool isWritten(VariableId variable) const { return bindings_[getStorage(variable)] != noId; }
    /// Returns the declared element type of the items written to `array`, or `Undefined` if none is written.
    ElementType getItemType(VariableId array) const { return itemTypes_[getStorage(array)]; }
    /// Returns the current value of `variable`. An array that has not been written is empty.
    Term read(VariableId variable);
    /// Binds `variable` to `term` until the end of the current block.
    void bind(VariableId variable, Term term);
    /// Adds an input to the current block and binds `variable` to it.
    Term bindParameter(VariableId variable, SymbolicInfo info);

    /// Returns the outer variables that `block` or its nested blocks write and that have a consumer.
    std::vector<VariableId> findOuterWrites(BlockId block) const;
    /// Translates `block` to a subgraph. `addInputs` creates its inputs, and `collectOutputs` returns its outputs.
    Subgraph translateBlock(BlockId block, FunctionRef<void()> addInputs, FunctionRef<Terms()> collectOutputs);

private:
    VariableId getStorage(VariableId variable) const { return program_.variables[variable].storage; }
    std::string makeUniqueName(const std::string& name);
    void translateOp(const Op& op);
    /// `definition` is null for an unsupported operator.
    void addLoweredNode(const Op& op, const LoweringDef* definition);
    void addInput(const Op& op);
    void addOutput(const Op& op);
    NodeId addVisibleNode(const Op& op, const Signature& signature);
    std::vector<LoweringContext::Result> lower(NodeId id, const Op& op, const LoweringDef& definition,
                                               const Signature& signature);
    Term restoreDeclaredRank(const LoweringContext::Result& result);
    void addResult(NodeId id, VariableId variable, SymbolicInfo info, std::string role);

    const Program& program_;
    /// Indexed by `Variable::storage`.
    std::vector<ValueId> bindings_;
    std::vector<bool> isRead_;
    std::vector<ElementType> itemTypes_;
    /// The bindings to restore on leaving a block.
    std::vector<std::pair<VariableId, ValueId>> savedBindings_;
    std::unordered_map<std::string, ValueId> valuesByName_;
    std::unordered_map<std::string, Index> versionCounts_;
    std::unordered_map<const LoweringDef*, Signature> signatures_;
    /// Keyed by index in the model's input or output list.
    std::multimap<Index, ValueId> inputs_;
    std::multimap<Index, ValueId> outputs_;
};

/// Returns an empty sequence with the element type that the program later writes to `array`.
Term makeEmptyArray(Translator& translator, VariableId array);

}  // namespace opscope::paddle
