#include "core/shapes/inference_context.h"

#include <ranges>
#include <unordered_map>

#include "core/onnx/schemas.h"
#include "core/ops/operator_list.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/cast.h"

namespace opscope::shapes {
namespace {

const ShapeRule* findShapeRule(const Node& node) {
    static const auto rules = ops::indexByOperator(
        {getArithmeticRules, getDataMovementRules, getLayerRules, getContainerRules, getMicrosoftRules});
    const auto match = node.function != noId ? rules.find("function") : rules.find(getQualifiedOp(node));
    return match == rules.end() ? nullptr : &match->second;
}

/// Fallback for operators without a rule. libonnx supports symbols but not expressions, so an expression is passed as a
/// symbol named by its text.
void inferFromSchema(InferenceContext& context) {
    std::vector<ValueType> types(context.getInputCount());
    std::vector<Tensor> constants(context.getInputCount());
    std::map<std::string, SymbolicDim> dimsByName;
    for (Index index = 0; index < context.getInputCount(); ++index) {
        if (!context.hasInput(index)) continue;
        types[index] = context.getInput(index).toValueType();
        constants[index] = context.getInput(index).getConstant();
        for (const SymbolicDim& dim : context.getInput(index).shape.value_or(SymbolicShape{}))
            dimsByName[dim.toString()] = dim;
    }
    const std::vector<ValueType> outputTypes =
        inferTypesFromSchema(context.attributes.getModel(), context.getNode(), types, constants);
    for (std::size_t index = 0; index < outputTypes.size(); ++index) {
        SymbolicInfo& info = context.outputs[index] = SymbolicInfo::fromType(outputTypes[index]);
        if (!info.shape) continue;
        for (SymbolicDim& dim : *info.shape)
            if (dim.isKnown() && !dim.isStatic()) dim = dimsByName[dim.toString()];
    }
}

void evaluateIfSmall(InferenceContext& context) {
    if (context.getInputCount() == 0 || !context.getNode().domain.empty() ||
        !context.getNode().getSubgraphs().empty() || !std::ranges::all_of(context.outputs, &SymbolicInfo::isSmall))
        return;
    for (Index index = 0; index < context.getInputCount(); ++index)
        if (context.hasInput(index) && !(context.getInput(index).weight && context.getInput(index).isSmall())) return;
    std::vector<Tensor> inputs;
    inputs.reserve(context.getInputCount());
    for (Index index = 0; index < context.getInputCount(); ++index)
        inputs.push_back(context.hasInput(index) ? context.getInput(index).getConstant() : Tensor());
    const std::vector<Tensor> results = ops::StandaloneOp(context.getNode()).run(inputs, std::ssize(context.outputs));
    for (std::size_t index = 0; index < results.size(); ++index)
        context.outputs[index] = SymbolicInfo::fromWeight(std::make_shared<const Weight>(results[index]));
}

void normalizeElements(SymbolicInfo& info) {
    const std::optional<Shape> shape = info.getStaticShape();
    const std::optional<SymbolicShape> elements = std::exchange(info.symbolicElements, std::nullopt);
    if (!elements || !shape || !info.isSmall() || shape->getElementCount() != std::ssize(*elements)) return;
    if (!std::ranges::all_of(*elements, &SymbolicDim::isStatic)) {
        info.symbolicElements = elements;
        return;
    }
    std::vector<Index> values;
    for (const SymbolicDim& dim : *elements) values.push_back(dim.getValueOr(0));
    info.weight = std::make_shared<const Weight>(kernels::cast(Tensor::of(*shape, values), info.elementType));
}

}  // namespace

const SymbolicInfo& InferenceContext::getInput(Index input) const {
    if (!hasInput(input)) throw InsufficientInfo{};
    return getInfo(getNode().inputs[input]);
}

const SymbolicShape& InferenceContext::getShape(Index input) const {
    const std::optional<SymbolicShape>& dims = this->getInput(input).shape;
    if (!dims || std::ssize(*dims) > Shape::maxRank) throw InsufficientInfo{};
    return *dims;
}

SymbolicShape InferenceContext::getElements(Index input) const {
    std::optional<SymbolicShape> elements = this->getInput(input).getElements();
    if (!elements) throw InsufficientInfo{};
    return std::move(*elements);
}

SymbolicShape InferenceContext::getList(Index input, std::string_view attribute) {
    if (hasInput(input)) return getElements(input);
    const std::vector<Index> values = attributes.getInts(attribute);
    return {values.begin(), values.end()};
}

std::vector<Index> InferenceContext::getStaticList(Index input, std::string_view attribute) {
    std::vector<Index> values;
    for (const SymbolicDim& dim : getList(input, attribute)) {
        if (!dim.isStatic()) throw InsufficientInfo{};
        values.push_back(dim.getValueOr(0));
    }
    return values;
}

Index InferenceContext::getScanStateCount() {
    const auto scanInputCount = attributes.require<Index>("num_scan_inputs");
    if (scanInputCount < 0 || scanInputCount > getInputCount()) throw InsufficientInfo{};
    return getInputCount() - scanInputCount;
}

SymbolicDim InferenceContext::assumeDim(const SymbolicDim& dim) const {
    if (state_.allowsAssumptions || !dim.isKnown()) return dim;
    return state_.makeAnonymousDim();
}

SymbolicShape InferenceContext::broadcast(const SymbolicShape& left, const SymbolicShape& right) const {
    SymbolicShape result = left.size() >= right.size() ? left : right;
    const SymbolicShape& shorter = left.size() >= right.size() ? right : left;
    auto dim = result.end() - std::ssize(shorter);
    for (const SymbolicDim& otherDim : shorter) {
        if (dim->is(1) || (otherDim.isStatic() && !otherDim.is(1))) {
            *dim = otherDim;
        } else if (!otherDim.is(1) && !dim->isStatic() && !dim->equals(otherDim)) {
            // The subtraction wraps around for an unknown dimension, whose text is empty, so it ranks last.
            const auto getTextLength = [](const SymbolicDim& candidate) { return candidate.toString().size() - 1; };
            *dim = assumeDim(getTextLength(otherDim) < getTextLength(*dim) ? otherDim : *dim);
        }
        ++dim;
    }
    return result;
}

void InferenceContext::setShape(SymbolicShape dims, std::size_t output) {
    for (SymbolicDim& dim : dims)
        if (dim.getValueOr(0) < 0) dim = {};
    if (output < outputs.size()) outputs[output].shape = std::move(dims);
}

void InferenceContext::setElementType(ElementType elementType, std::size_t output) {
    if (output < outputs.size()) outputs[output].elementType = elementType;
}

void InferenceContext::setElements(std::optional<SymbolicShape> elements) {
    if (isInteger(outputs[0].elementType) || outputs[0].elementType == ElementType::Bool)
        outputs[0].symbolicElements = std::move(elements);
}

std::vector<SymbolicInfo> inferNodeOutputs(const Model& model, const Node& node, InferenceState& state) {
    InferenceContext context(model, node, state);
    if (node.outputs.empty()) return {};
    try {
        if (const ShapeRule* rule = findShapeRule(node)) {
            const bool isInherited = rule->elementType == ElementType::Undefined && context.hasInput(0);
            std::ranges::fill(context.outputs, SymbolicInfo::makeTensor(isInherited ? context.getInput(0).elementType
                                                                                    : rule->elementType));
            rule->infer(context);
        } else {
            inferFromSchema(context);
        }
        evaluateIfSmall(context);
        for (SymbolicInfo& info : context.outputs) normalizeElements(info);
    } catch (const InsufficientInfo&) {
        return std::move(context.outputs);
    } catch (const std::exception&) {
        for (SymbolicInfo& info : context.outputs) info = info.withoutElements();
    }
    return std::move(context.outputs);
}

}  // namespace opscope::shapes
