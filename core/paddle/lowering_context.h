#pragma once

#include "core/paddle/lowering_registry.h"
#include "core/paddle/signature.h"

namespace opscope::paddle {

using namespace rewrite;

class Translator;

/// The context in which one operator is lowered. A parameter is identified by its first name in
/// `LoweringDef::signature`. Many parameters may be either an attribute or an operand; the operand takes precedence.
class LoweringContext {
public:
    struct Result {
        VariableId variable;
        Term term;
    };

    LoweringContext(Translator& translator, const Op& op, const LoweringDef& definition, const Signature& signature);

    const Op& getOp() const { return op_; }
    Translator& getTranslator() const { return translator_; }
    Emitter& getEmitter() const;
    std::string_view getVariant() const { return definition_.variant; }
    /// Returns 0 for the legacy format.
    Index getPirVersion() const;

    bool hasInput(std::string_view operand) const { return !signature_.findInputSlots(op_, operand).empty(); }
    bool hasAttribute(std::string_view name) const { return signature_.findAttributeValue(op_, name) != nullptr; }
    /// Returns an empty vector if `operand` is absent.
    std::vector<VariableId> getInputVariables(std::string_view operand);
    /// Returns the variables of all operands that have not been read yet, and marks them as read.
    std::vector<VariableId> takeRemainingVariables();
    Terms getInputs(std::string_view operand);
    Term getInput(std::string_view operand = "x");
    /// Returns a null term if `operand` is absent.
    Term getOptionalInput(std::string_view operand) { return hasInput(operand) ? getInput(operand) : Term(); }
    /// Returns an input that may be complex. ONNX has no complex arithmetic, so a complex tensor has an extra last axis
    /// for the real and imaginary parts.
    Term getRealOrComplexInput(std::string_view operand = "x");
    bool isComplex(std::string_view operand = "x");

    // These accessors accept values that are computed at run time.
    /// Returns an int64 vector, which is empty if the parameter `name` is absent.
    Term getListTerm(std::string_view name);
    /// Returns a rank-0 tensor of `elementType`.
    Term getScalarTerm(std::string_view name, ElementType elementType, double defaultValue);
    /// Returns the result of `emitForAxis` for the operator's "axis". A non-constant axis needs one branch per axis;
    /// `isValidAxis` excludes those that the shapes rule out, whose branches would be invalid ONNX.
    Terms dispatchOnAxis(
        Index rank, FunctionRef<Terms(Index)> emitForAxis,
        FunctionRef<bool(Index)> isValidAxis = [](Index /*axis*/) { return true; });

    // These accessors throw if the operand is not constant.
    Index getInt(std::string_view name, Index defaultValue);
    bool getBool(std::string_view name, bool defaultValue = false) { return getInt(name, defaultValue ? 1 : 0) != 0; }
    double getFloat(std::string_view name, double defaultValue);
    std::vector<Index> getInts(std::string_view name, std::vector<Index> defaultValue = {});
    std::vector<double> getFloats(std::string_view name);
    /// Returns a numeric attribute of any type as a tensor, or a null tensor if `name` is absent.
    Tensor getAttributeTensor(std::string_view name) const;
    std::string getString(std::string_view name, std::string_view defaultValue) const;
    /// Returns the index of the string attribute `name` in `choices`, or 0 if the attribute is absent.
    int getEnumIndex(std::string_view name, std::initializer_list<std::string_view> choices) const;
    ElementType getElementType(std::string_view name, ElementType defaultValue) const;
    /// Returns true if `data_format` is a channels-last layout such as "NHWC".
    bool isChannelsLast() const;

    Term makeConstant(const Tensor& tensor) const { return getEmitter().addConstant(tensor); }
    Term makeConstant(ElementType elementType, const Shape& shape, const std::vector<double>& values) const;

    Index getOutputCount(std::string_view result) const;
    /// Returns true if `result` has a consumer.
    bool isOutputUsed(std::string_view result) const;
    /// Returns the type that the file declares for `result`, which may be wrong.
    const ValueType& getDeclaredType(std::string_view result) const;
    void setOutput(std::string_view result, Term term) { setOutputs(result, {term}); }
    /// Returns a null term, so that a lowering can end with `return context.setOutputs(...)`.
    Term setOutputs(std::string_view result, const Terms& terms);
    void writeVariable(VariableId variable, Term term) { results_.push_back({variable, term}); }

    /// Runs the lowering. Throws if an operand is left unread, since that operand could affect the result.
    std::vector<Result> run() &&;

private:
    Tensor getConstantTensor(std::string_view name);

    Translator& translator_;
    const Op& op_;
    const LoweringDef& definition_;
    const Signature& signature_;
    std::vector<bool> isRead_;
    std::vector<Result> results_;
};

/// Lowers an operator to the unary ONNX operator named by `LoweringDef::variant`.
Term lowerUnary(LoweringContext& context);
Term lowerIdentity(LoweringContext& context);
/// Returns the input, cast to float32 if it is not a float: Paddle 3's floating-point functions accept integers.
Term getFloatInput(LoweringContext& context);

/// Returns the constant that `assign_value` and `set_value` store in their attributes.
Term makeConstantFromAttributes(LoweringContext& context, ElementType elementType);
/// Lowers `slice` on a tensor array.
Term lowerSliceArray(LoweringContext& context);

/// Applies `compute` to `x` in the order [N, C, ...], transposing before and after if the operator is channels-last.
Term applyChannelsFirst(LoweringContext& context, Term x, FunctionRef<Term(Term)> compute);

}  // namespace opscope::paddle
