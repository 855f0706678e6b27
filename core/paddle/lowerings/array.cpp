#include "core/paddle/translator.h"

namespace opscope::paddle {
namespace {

Term getArrayIndex(LoweringContext& context) {
    return context.getScalarTerm("i", ElementType::Int64, 0);
}

Term emitSequenceLength(Term array) {
    return emit("SequenceLength", {array});
}

Term lowerCreateArray(LoweringContext& context) {
    return makeEmptyArray(context.getTranslator(), context.getOp().outputs.at(0).variables.at(0));
}

/// The array grows to include the index. Paddle leaves skipped items unset; here they are copies of the new item.
Term lowerArrayWrite(LoweringContext& context) {
    // The legacy format lists the array only as the result.
    const Term array = context.hasInput("array")
                           ? context.getInput("array")
                           : context.getTranslator().read(context.getOp().outputs.at(0).variables.at(0));
    const Term item = context.getInput();
    const Term index = getArrayIndex(context);
    const Term length = emitSequenceLength(array);
    return emitIf(
        index < length,
        [&] { return Terms{emit("SequenceInsert", {emit("SequenceErase", {array, index}), item, index})}; },
        [&] {
            return emitLoop(index + 1 - length, {array}, [&](Term /*iteration*/, const Terms& state) {
                return IterationResult{{emit("SequenceInsert", {state[0], item})}};
            });
        })[0];
}

Term lowerArrayToTensor(LoweringContext& context) {
    const Term array = context.getInput();
    const Index axis = context.getInt("axis", 0);
    if (context.isOutputUsed("out_index")) {
        const auto emitItemSize = [&](Term iteration, const Terms& /*state*/) {
            return IterationResult{{}, {selectIndex(emitShape(emit("SequenceAt", {array, iteration})), 0, axis)}};
        };
        context.setOutput("out_index",
                          cast(emitLoop(emitSequenceLength(array), {}, emitItemSize)[0], ElementType::Int32));
    }
    return emit("ConcatFromSequence", {array}, {{"axis", axis}, {"new_axis", context.getBool("use_stack")}});
}

}  // namespace

Term makeEmptyArray(Translator& translator, VariableId array) {
    const Program& program = translator.getProgram();
    const std::shared_ptr<const ValueType>& declared = program.variables[array].type.containedType;
    ElementType elementType = translator.getItemType(array);
    if (elementType == ElementType::Undefined && declared) elementType = declared->elementType;
    if (elementType == ElementType::Undefined) elementType = ElementType::Float32;
    return translator.emit("SequenceEmpty", {}, {{"dtype", static_cast<Index>(elementType)}})[0];
}

Term lowerSliceArray(LoweringContext& context) {
    const Term array = context.getInput();
    const Term start = toScalar(context.getListTerm("starts"));
    if (context.getDeclaredType("out").kind != ValueType::Kind::Sequence) {
        context.getInputVariables("ends");
        return emit("SequenceAt", {array, start});
    }
    const Term indices = slice(range(emitSequenceLength(array)), 0, start, toScalar(context.getListTerm("ends")));
    const Term emptyArray =
        context.getEmitter().emit("SequenceEmpty", {}, {{"dtype", static_cast<Index>(array.getElementType())}})[0];
    return emitLoop(emitDim(indices, 0), {emptyArray}, [&](Term iteration, const Terms& state) {
        return IterationResult{
            {emit("SequenceInsert", {state[0], emit("SequenceAt", {array, gather(indices, iteration)})})}};
    })[0];
}

LoweringDefs getArrayLowerings() {
    return {
        {"create_array", "", "> out", lowerCreateArray},
        {"array_write", "write_to_array", "array x i > out", lowerArrayWrite},
        {"array_read", "read_from_array", "x i -x_w > out",
         [](LoweringContext& context) { return emit("SequenceAt", {context.getInput(), getArrayIndex(context)}); }},
        {"array_length", "lod_array_length", "x > out",
         [](LoweringContext& context) { return flatten(emitSequenceLength(context.getInput())); }},
        {"array_to_tensor", "tensor_array_to_tensor", "x > out out_index", lowerArrayToTensor},
        {"slice_array slice_array_dense", "", "x starts ends > out", lowerSliceArray},
    };
}

}  // namespace opscope::paddle
