#pragma once

#include "core/graph/builder.h"
#include "core/shapes/inference_context.h"

/// Lowers an operator to other operators, for Paddle operators and for opset conversion.
namespace opscope::rewrite {

class Emitter;

/// A handle to a value of the model under construction and its SymbolicInfo. A null (default-constructed) term is an
/// omitted optional input.
struct Term {
    Emitter* emitter = nullptr;
    ValueId id = noId;

    explicit operator bool() const { return id != noId; }
    /// The reference is valid until the next value is added.
    const SymbolicInfo& getInfo() const;
    ElementType getElementType() const { return getInfo().elementType; }
    /// Throws if the rank is unknown.
    Index getRank() const;
    /// Returns -1 unless the dimension is static. A negative `axis` counts from the end.
    Index getStaticDim(Index axis) const;
    /// Returns the elements if the value is a small constant.
    std::optional<std::vector<Index>> getConstantInts() const;
    std::optional<std::vector<double>> getConstantDoubles() const;
};

using Terms = std::vector<Term>;
using AttributeArguments = std::vector<AttributeArgument>;

/// A builder that infers the type and shape of each value, and folds nodes that depend only on constants and static
/// dimensions. A rewrite is therefore written once, for the general case, and emits only the nodes that a given model
/// needs.
class Emitter : protected Builder {
public:
    /// The opset that rewrites are written in.
    static constexpr int rewriteOpset = 20;

    explicit Emitter(int opset = rewriteOpset) : Builder(opset) {}
    virtual ~Emitter() = default;

    Terms emit(std::string_view op, const Terms& inputs, const AttributeArguments& attributes = {},
               Index outputCount = 1);
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): only this one records the SymbolicInfo
    Term addConstant(const Tensor& tensor) { return addConstant(std::make_shared<const Weight>(tensor)); }
    Term addConstant(WeightPtr weight);
    /// Adds an input to the current graph.
    Term addParameter(SymbolicInfo info, std::string name = "");
    /// Builds a subgraph from the nodes that `build` emits. The terms that `build` returns become the graph outputs.
    Subgraph buildSubgraph(FunctionRef<Terms()> build, bool isInternal = true);

    const SymbolicInfo& getInfo(ValueId id) const { return inferenceState_.infos[id]; }
    /// Overrides the SymbolicInfo of `term`, for properties that a rewrite knows but shape inference cannot derive.
    void assumeInfo(Term term, SymbolicInfo info) { inferenceState_.infos[term.id] = std::move(info); }

protected:
    /// Adds a node that was not constant-folded. `outputInfos` holds the SymbolicInfo of each output.
    virtual Terms insertNode(Node node, std::vector<SymbolicInfo> outputInfos);
    /// Converts a term that a subgraph returns into an output of that subgraph.
    virtual Term toGraphOutput(Term term) { return term; }
    Term makeTerm(ValueId id, SymbolicInfo info);

    shapes::InferenceState inferenceState_;
    /// Stored in `loweredFrom` of each emitted node.
    NodeId sourceNode_ = noId;

private:
    WeightPtr makeLazyConstant(const Node& node, const SymbolicInfo& resultInfo) const;
};

}  // namespace opscope::rewrite
