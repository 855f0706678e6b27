#include <map>

#include "core/export/opset_adapters.h"
#include "core/ops/resize_attributes.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::rewrite {
namespace {

[[noreturn]] void failOnNonConstant(const RewriteContext& context, std::string_view name) {
    fail("{} requires a constant \"{}\", but the input is computed at run time", context.node.op, name);
}

void moveListToAttribute(const RewriteContext& context, std::size_t inputIndex, const char* name) {
    const Term input = context.takeInput(inputIndex);
    if (!input) return;
    const auto constants = input.getConstantInts();
    if (!constants) failOnNonConstant(context, name);
    if (!constants->empty()) context.setAttribute({name, *constants});
}

void moveScalarToAttribute(const RewriteContext& context, std::size_t inputIndex, const char* name) {
    const Term input = context.takeInput(inputIndex);
    if (!input) return;
    const auto constants = input.getConstantDoubles();
    if (!constants) failOnNonConstant(context, name);
    context.setAttribute(isFloat(input.getElementType())
                             ? AttributeArgument(name, constants->at(0))
                             : AttributeArgument(name, input.getConstantInts().value_or(std::vector<Index>()).at(0)));
}

/// A float attribute is cast to the first input's element type.
void moveAttributeToInput(const RewriteContext& context, std::size_t inputIndex, const char* name) {
    const AttributeValue* value = context.getAttributes().findValue(name);
    if (const auto* list = std::get_if<std::vector<Index>>(value))
        context.setInput(inputIndex, context.emitter.addConstant(Tensor::vector(*list)));
    if (const auto* list = std::get_if<std::vector<float>>(value))
        context.setInput(inputIndex, context.emitter.addConstant(Tensor::vector(*list)));
    if (const auto* integer = std::get_if<Index>(value))
        context.setInput(inputIndex, context.emitter.addConstant(Tensor::scalar(*integer)));
    if (const auto* floatValue = std::get_if<float>(value))
        context.setInput(inputIndex, castLike(context.getInput(0), double{*floatValue}));
    context.eraseAttribute(name);
}

const char* getListAttributeName(const RewriteContext& context) {
    return context.node.op == "Split" ? "split" : "axes";
}

Terms adaptSecondInputToAttribute(const RewriteContext& context) {
    moveListToAttribute(context, 1, getListAttributeName(context));
    if (context.getAttributes().findValue("axes")) context.eraseAttribute("noop_with_empty_axes");
    return {};
}

Terms adaptAttributeToSecondInput(const RewriteContext& context) {
    moveAttributeToInput(context, 1, getListAttributeName(context));
    return {};
}

Terms adaptNegativeAxes(const RewriteContext& context) {
    const auto normalizeAxis = [&](Index axis) {
        if (axis >= 0) return axis;
        if (context.node.op == "OneHot") ++axis;
        return axis + context.getInput(0).getRank() +
               (context.node.op == "Unsqueeze" ? std::ssize(context.getAttributes().getInts("axes")) : 0);
    };
    for (Attribute& attribute : context.node.attributes) {
        if (auto* axis = std::get_if<Index>(&attribute.value); axis && attribute.name == "axis")
            *axis = normalizeAxis(*axis);
        if (auto* axes = std::get_if<std::vector<Index>>(&attribute.value); axes && attribute.name == "axes")
            std::ranges::transform(*axes, axes->begin(), normalizeAxis);
    }
    return {};
}

Terms adaptSplitWithoutNumOutputs(const RewriteContext& context) {
    const Index count = context.getAttributes().getInt("num_outputs", 0);
    context.eraseAttribute("num_outputs");
    const Index size = context.getInput(0).getStaticDim(context.getAttributes().getInt("axis", 0));
    if (count < 1 || size < 0 || size % count == 0) return {};
    if (count != std::ssize(context.outputs))
        fail("num_outputs is {}, but the node has {} outputs", count, context.outputs.size());
    std::vector<Index> splitSizes(count, size / count + 1);
    splitSizes.back() = size - checkedMultiply(splitSizes[0], count - 1, "the offset of the last output");
    context.setInput(1, context.emitter.addConstant(Tensor::vector(splitSizes)));
    return {};
}

Terms adaptSplitWithNumOutputs(const RewriteContext& context) {
    if (!context.getInput(1)) context.setAttribute({"num_outputs", context.outputs.size()});
    return {};
}

Terms adaptPadToAttributes(const RewriteContext& context) {
    moveScalarToAttribute(context, 2, "value");
    moveListToAttribute(context, 1, "pads");
    return {};
}

Terms adaptPadToInputs(const RewriteContext& context) {
    moveAttributeToInput(context, 1, "pads");
    moveAttributeToInput(context, 2, "value");
    return {};
}

Terms adaptClipToAttributes(const RewriteContext& context) {
    moveScalarToAttribute(context, 2, "max");
    moveScalarToAttribute(context, 1, "min");
    return {};
}

Terms adaptClipToInputs(const RewriteContext& context) {
    moveAttributeToInput(context, 1, "min");
    moveAttributeToInput(context, 2, "max");
    return {};
}

Terms adaptNegativeSliceAxes(const RewriteContext& context) {
    auto axes = context.getInput(3) ? context.getInput(3).getConstantInts() : std::nullopt;
    if (!axes || std::ranges::none_of(*axes, [](Index axis) { return axis < 0; })) return {};
    for (Index& axis : *axes) axis = resolveAxis(axis, context.getInput(0).getRank());
    context.setInput(3, cast(context.emitter.addConstant(Tensor::vector(*axes)), context.getInput(3).getElementType()));
    return {};
}

Terms adaptSliceToAttributes(const RewriteContext& context) {
    if (const Term steps = context.takeInput(4)) {
        const auto constants = steps.getConstantInts();
        if (!constants || std::ranges::count(*constants, 1) < std::ssize(*constants))
            fail("Slice before opset 10 supports only constant steps of 1");
    }
    moveListToAttribute(context, 3, "axes");
    moveListToAttribute(context, 2, "ends");
    moveListToAttribute(context, 1, "starts");
    return {};
}

Terms adaptSliceToInputs(const RewriteContext& context) {
    moveAttributeToInput(context, 1, "starts");
    moveAttributeToInput(context, 2, "ends");
    moveAttributeToInput(context, 3, "axes");
    return {};
}

Terms adaptTopKToAttribute(const RewriteContext& context) {
    moveScalarToAttribute(context, 1, "k");
    return {};
}

Terms adaptTopKToInput(const RewriteContext& context) {
    moveAttributeToInput(context, 1, "k");
    context.setInput(1, flatten(context.getInput(1)));
    return {};
}

Terms adaptDftToAttribute(const RewriteContext& context) {
    context.setAttribute({"axis", -2});
    moveScalarToAttribute(context, 2, "axis");
    return adaptNegativeAxes(context);
}

Terms adaptDftToInput(const RewriteContext& context) {
    context.setAttribute({"axis", context.getAttributes().getInt("axis", 1)});
    moveAttributeToInput(context, 2, "axis");
    return {};
}

/// Dropout's ratio has no effect in inference mode.
Terms adaptInferenceDropout(const RewriteContext& context) {
    if (const Term trainingMode = context.takeInput(2); trainingMode && !Operand(trainingMode).isScalarEqualTo(0))
        fail("Dropout before opset 12 does not support training_mode");
    context.takeInput(1);
    for (const char* name : {"ratio", "seed"}) context.eraseAttribute(name);
    return {};
}

Terms adaptGridSampleToOldModes(const RewriteContext& context) {
    if (context.getInput(0).getRank() != 4)
        fail("GridSample before opset 20 requires an input of rank 4, but the rank is {}",
             context.getInput(0).getRank());
    context.setAttribute({"mode", context.getAttributes().getString("mode", "linear") == "nearest"
                                      ? "nearest"
                                      : "bi" + context.getAttributes().getString("mode", "linear")});
    return {};
}

Terms adaptGridSampleToNewModes(const RewriteContext& context) {
    if (const std::string mode = context.getAttributes().getString("mode", ""); mode.starts_with("bi"))
        context.setAttribute({"mode", mode.substr(2)});
    return {};
}

Terms adaptRoiAlignWithoutMode(const RewriteContext& context) {
    if (context.getAttributes().getString("coordinate_transformation_mode", "half_pixel") == "half_pixel")
        fail("RoiAlign before opset 16 does not support coordinate_transformation_mode \"half_pixel\"");
    context.eraseAttribute("coordinate_transformation_mode");
    return {};
}

Terms adaptRoiAlignWithMode(const RewriteContext& context) {
    context.setAttribute({"coordinate_transformation_mode", "output_half_pixel"});
    return {};
}

Terms adaptResizeToRequiredInputs(const RewriteContext& context) {
    for (const std::size_t inputIndex : {1, 2})
        if (!context.getInput(inputIndex))
            context.setInput(inputIndex, context.emitter.addConstant(Tensor(ElementType::Float32, {0})));
    return {};
}

Terms adaptResizeToOptionalInputs(const RewriteContext& context) {
    if (context.getAttributes().getString("coordinate_transformation_mode", "") == "tf_half_pixel_for_nn")
        fail("Resize after opset 12 does not support coordinate_transformation_mode \"tf_half_pixel_for_nn\"");
    for (const std::size_t inputIndex : {1, 2})
        if (context.getInput(inputIndex) && context.getInput(inputIndex).getStaticDim(0) == 0)
            context.takeInput(inputIndex);
    return {};
}

bool isConstantUpsampling(Term scales) {
    const auto constants = scales ? scales.getConstantDoubles() : std::nullopt;
    return constants && !constants->empty() && std::ranges::min(*constants) >= 1;
}

/// Before opset 11, Resize has one coordinate transformation, and nearest rounding is specified only for upsampling.
void requireConstantUpsampling(Term scales) {
    if (!isConstantUpsampling(scales))
        fail("Resize before opset 11 is equivalent only for constant scales of at least 1");
}

Terms adaptResizeToScalesOnly(const RewriteContext& context) {
    ops::Attributes attributes = context.getAttributes();
    const std::string mode = attributes.getString("mode", "nearest");
    if (attributes.getString("coordinate_transformation_mode", "") != "asymmetric" || mode == "cubic" ||
        (mode == "nearest" && attributes.getString("nearest_mode", "") != "floor"))
        fail(
            "Resize before opset 11 requires coordinate_transformation_mode \"asymmetric\" and either mode \"linear\" "
            "or mode \"nearest\" with nearest_mode \"floor\", but the node has coordinate_transformation_mode \"{}\", "
            "mode \"{}\" and nearest_mode \"{}\"",
            attributes.getString("coordinate_transformation_mode", "half_pixel"), mode,
            attributes.getString("nearest_mode", "round_prefer_floor"));
    requireConstantUpsampling(context.getInput(2));
    context.node.inputs = {context.node.inputs[0], context.node.inputs[2]};
    context.node.attributes = {AttributeArgument("mode", mode)};
    return {};
}

Terms adaptResizeToExplicitModes(const RewriteContext& context) {
    const Term scales = context.getInput(1);
    // The scales of Upsample are at least 1 by definition.
    const bool isUpsampling =
        isConstantUpsampling(scales) || (context.originalOp == "Upsample" && !scales.getConstantDoubles());
    if (context.getAttributes().getString("mode", "nearest") == "nearest" && !isUpsampling) {
        // Opset 10 rounds up on the axes that shrink, and down on the others.
        const auto emitResize = [](Term x, Term factors, const char* rounding) {
            return emit("Resize", {x, {}, factors},
                        {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", rounding}});
        };
        return {emitResize(emitResize(context.getInput(0), minimum(scales, 1), "ceil"), maximum(scales, 1), "floor")};
    }
    context.setInput(2, context.takeInput(1));
    context.setAttribute({"coordinate_transformation_mode", "asymmetric"});
    context.setAttribute({"nearest_mode", "floor"});
    return adaptResizeToRequiredInputs(context);
}

Terms renameOperator(const RewriteContext& context) {
    const std::map<std::string, std::string> newNames{
        {"Resize", "Upsample"}, {"Upsample", "Resize"}, {"Scatter", "ScatterElements"}, {"ScatterElements", "Scatter"}};
    context.node.op = newNames.at(context.node.op);
    return {};
}

Terms adaptUpsampleScales(const RewriteContext& context) {
    ops::Attributes attributes = context.getAttributes();
    const std::vector<float> scales = ops::readScaleAttributes(attributes);
    for (const char* name : {"height_scale", "width_scale"}) context.eraseAttribute(name);
    context.setAttribute({"scales", scales});
    return {};
}

/// "bilinear" is opset 1's name, which exporters kept using.
Terms renameBilinearMode(const RewriteContext& context) {
    if (context.getAttributes().getString("mode", "") == "bilinear") context.setAttribute({"mode", "linear"});
    return {};
}

Terms adaptUpsampleToInput(const RewriteContext& context) {
    moveAttributeToInput(context, 1, "scales");
    return {};
}

Terms rejectMinMaxReduction(const RewriteContext& context) {
    const std::string reduction = context.getAttributes().getString("reduction", "");
    if (reduction == "max" || reduction == "min")
        fail("{} before opset 18 does not support reduction \"{}\"", context.node.op, reduction);
    return {};
}

Terms requireSameShapes(const RewriteContext& context) {
    for (const SymbolicInfo& output : context.outputs)
        if (!output.getStaticShape())
            fail("the If operator before opset 11 requires both branches to have the same static output shapes");
    return {};
}

/// From opset 11 on, a negative index counts from the end; in earlier opsets it selects no class.
Terms adaptNegativeOneHotIndices(const RewriteContext& context) {
    const Term indices = castToInt64(context.getInput(0));
    context.setInput(0, where(indices < 0,
                              context.node.opset == 11 ? indices + toScalar(castToInt64(context.getInput(1)))
                                                       : toScalar(castToInt64(context.getInput(1))),
                              indices));
    return {};
}

Terms rejectConversion(const RewriteContext& context) {
    fail("{} has different semantics in the target opset", context.node.op);
}

}  // namespace

std::vector<OpsetAdapter> getSignatureAdapters() {
    return {
        {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare", 18,
         adaptSecondInputToAttribute, adaptAttributeToSecondInput},
        {"ReduceSum Split Squeeze Unsqueeze", 13, adaptSecondInputToAttribute, adaptAttributeToSecondInput},
        {"ArgMax ArgMin Compress Concat Flatten Gather LogSoftmax OneHot ReduceL1 ReduceL2 ReduceLogSum "
         "ReduceLogSumExp ReduceMax "
         "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare ScatterElements Softmax Split Squeeze TopK "
         "Unsqueeze",
         11, adaptNegativeAxes},
        {"Split", 18, adaptSplitWithoutNumOutputs, adaptSplitWithNumOutputs},
        {"Pad", 11, adaptPadToAttributes, adaptPadToInputs},
        {"Clip", 11, adaptClipToAttributes, adaptClipToInputs},
        {"Slice", 11, adaptNegativeSliceAxes},
        {"Slice", 10, adaptSliceToAttributes, adaptSliceToInputs},
        {"TopK", 10, adaptTopKToAttribute, adaptTopKToInput},
        {"DFT", 20, adaptDftToAttribute, adaptDftToInput},
        {"Dropout", 12, adaptInferenceDropout, adaptInferenceDropout},
        {"GridSample", 20, adaptGridSampleToOldModes, adaptGridSampleToNewModes},
        {"RoiAlign", 16, adaptRoiAlignWithoutMode, adaptRoiAlignWithMode},
        {"Resize", 13, adaptResizeToRequiredInputs, adaptResizeToOptionalInputs},
        {"Resize", 11, adaptResizeToScalesOnly, adaptResizeToExplicitModes},
        {"Resize", 10, renameOperator},
        {"Upsample", 10, nullptr, renameOperator},
        {"Upsample", 9, nullptr, adaptUpsampleToInput},
        {"Upsample", 7, nullptr, adaptUpsampleScales},
        {"Upsample", 9, nullptr, renameBilinearMode},
        {"Upsample", 10, nullptr, renameBilinearMode},
        {"ScatterElements ScatterND", 18, rejectMinMaxReduction},
        {"ScatterElements", 11, renameOperator},
        {"Scatter", 11, nullptr, renameOperator},
        {"OneHot", 11, adaptNegativeOneHotIndices, adaptNegativeOneHotIndices},
        {"If", 11, requireSameShapes},
        {"GroupNormalization", 21, rejectConversion, rejectConversion},
        {"Scan", 9, nullptr, rejectConversion},
    };
}

}  // namespace opscope::rewrite
