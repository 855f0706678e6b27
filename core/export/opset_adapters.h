#pragma once

#include "core/rewrite/control_flow.h"

/// Converts nodes between opsets. libonnx's version converter stops at opset 13 or 14 even for basic operators like
/// Add.
namespace opscope::rewrite {

/// A node under conversion, which has not been added to its model yet.
struct RewriteContext {
    Emitter& emitter;
    const Model& model;
    Node& node;
    const std::vector<SymbolicInfo>& outputs;
    /// The operator's name before any adapter renamed it.
    std::string originalOp = node.op;

    /// Returns a null term if the input at `index` is absent.
    Term getInput(std::size_t index) const;
    void setInput(std::size_t index, Term term) const;
    /// Removes the input at `index` and returns it.
    Term takeInput(std::size_t index) const;
    ops::Attributes getAttributes() const { return {model, node}; }
    void setAttribute(const AttributeArgument& attribute) const;
    void eraseAttribute(std::string_view name) const;
};

struct OpsetAdapter {
    /// Operator names, separated by spaces.
    std::string_view operators;
    /// The opset that introduced the change.
    int version;
    /// Each function modifies the node in place, or returns the terms that replace it. Null if no change is needed.
    Terms (*downgrade)(const RewriteContext&);
    Terms (*upgrade)(const RewriteContext&) = nullptr;
};

/// Returns the adapters for operators whose signature alone changed.
std::vector<OpsetAdapter> getSignatureAdapters();
/// Returns the adapters that decompose an operator into others for older opsets.
std::vector<OpsetAdapter> getDecompositionAdapters();
/// Returns the adapters for features that opsets 7 and 9 removed.
std::vector<OpsetAdapter> getEarlyOpsetAdapters();
/// Returns the adapters for the changes in opsets 24, 28 and 29.
std::vector<OpsetAdapter> getRecentOpsetAdapters();
/// Returns the adapters for the experimental operators, which later opsets removed.
std::vector<OpsetAdapter> getExperimentalAdapters();

// Decompositions that the adapters of several opsets share.
Term emitCelu(Term x, double alpha);
Term emitMeanVarianceNormalization(const RewriteContext& context);
/// Casts a narrow float `x` to float32, so that a decomposition computes at the same precision as the operator.
Term widenNarrowFloat(Term x);
Term restoreElementType(Term result, Term input);

/// Returns the terms that replace `context.node`, or no terms if the node was converted in place. Throws if `opset`
/// cannot express the node.
Terms convertOpset(const RewriteContext& context, int opset);

}  // namespace opscope::rewrite
