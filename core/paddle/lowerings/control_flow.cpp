#include "core/paddle/translator.h"
#include "kernels/base/copy.h"

namespace opscope::paddle {
namespace {

Term toScalarBool(Term condition) {
    return toScalar(cast(condition, ElementType::Bool));
}

/// Returns a placeholder for a variable that no branch or iteration has written.
Term makePlaceholder(Translator& translator, const SymbolicInfo& info) {
    const ElementType elementType =
        info.elementType == ElementType::Undefined ? ElementType::Float32 : info.elementType;
    if (info.kind == ValueType::Kind::Sequence)
        return translator.emit("SequenceEmpty", {}, {{"dtype", static_cast<Index>(elementType)}})[0];
    const Shape shape = Shape::makeFilled(info.shape ? std::ssize(*info.shape) : 0, 0);
    return translator.addConstant(kernels::makeCopy(kernels::makeZeroScalar(elementType), shape));
}

Terms readVariables(Translator& translator, const std::vector<VariableId>& variables) {
    Terms terms;
    for (const VariableId variable : variables) terms.push_back(translator.read(variable));
    return terms;
}

template <typename T>
std::vector<T> operator+(std::vector<T> first, const std::vector<T>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

std::vector<VariableId> getResultVariables(const Op& op) {
    std::vector<VariableId> results;
    for (const Slot& slot : op.outputs) results = std::move(results) + slot.variables;
    return results;
}

Term writeVariables(LoweringContext& context, const std::vector<VariableId>& variables, const Terms& terms) {
    if (variables.size() != terms.size())
        fail("the operator has {} results, but its block returns {}", variables.size(), terms.size());
    for (std::size_t index = 0; index < variables.size(); ++index)
        context.writeVariable(variables[index], terms[index]);
    return {};
}

/// Lowers PIR's `if`, which has a block for each branch.
Term lowerIf(LoweringContext& context) {
    Translator& translator = context.getTranslator();
    std::vector<VariableId> written = translator.findOuterWrites(context.getOp().blocks.at(0)) +
                                      translator.findOuterWrites(context.getOp().blocks.at(1));
    std::ranges::sort(written);
    written.erase(std::unique(written.begin(), written.end()), written.end());
    const std::vector<VariableId> results = getResultVariables(context.getOp()) + written;
    const auto translateBranch = [&](BlockId block) {
        return translator.translateBlock(
            block, [] {},
            [&] {
                const Terms outputs =
                    readVariables(translator, translator.getProgram().blocks[block].results + written);
                if (outputs.size() != results.size())
                    fail("the operator has {} results, but its block returns {}", results.size(), outputs.size());
                return outputs;
            });
    };
    const Term condition = toScalarBool(context.getInput("condition"));
    const AttributeArguments branches{{"then_branch", translateBranch(context.getOp().blocks[0])},
                                      {"else_branch", translateBranch(context.getOp().blocks[1])}};
    return writeVariables(context, results, translator.emit("If", {condition}, branches, std::ssize(results)));
}

/// Lowers the legacy `conditional_block`, which has no else branch.
Term lowerConditionalBlock(LoweringContext& context) {
    Translator& translator = context.getTranslator();
    const std::vector<VariableId> inputVariables = context.getInputVariables("input");
    Term condition = context.makeConstant(Tensor::scalar(true));
    if (context.getBool("is_scalar_condition")) {
        condition = toScalarBool(context.getInput("condition"));
    } else {
        context.getInputVariables("condition");
        for (const Term input : readVariables(translator, inputVariables))
            condition = condition & (emit("Size", {input}) > 0);
    }
    const std::vector<VariableId> written = translator.findOuterWrites(context.getOp().blocks.at(0));
    Terms newValues;
    const Subgraph thenBranch = translator.translateBlock(
        context.getOp().blocks[0], [] {}, [&] { return newValues = readVariables(translator, written); });
    const Subgraph elseBranch = translator.buildSubgraph([&] {
        Terms previousValues;
        for (std::size_t index = 0; index < written.size(); ++index) {
            const SymbolicInfo info = newValues[index].getInfo();
            const Term previous = translator.isWritten(written[index]) ? translator.read(written[index])
                                                                       : makePlaceholder(translator, info);
            previousValues.push_back(info.kind == ValueType::Kind::Tensor ? cast(previous, info.elementType)
                                                                          : previous);
        }
        return previousValues;
    });
    const Terms results = translator.emit("If", {condition}, {{"then_branch", thenBranch}, {"else_branch", elseBranch}},
                                          std::ssize(written));
    // A variable that stays unwritten is never read, so assume the then-branch's shape.
    for (std::size_t index = 0; index < written.size(); ++index)
        if (!translator.isWritten(written[index]))
            translator.assumeInfo(results[index], newValues[index].getInfo().withoutElements());
    return writeVariables(context, written, results);
}

Term lowerSelectInput(LoweringContext& context) {
    Terms choices = context.getInputs("x");
    // A branch without a value supplies a placeholder constant of arbitrary type.
    const auto nonConstant = std::ranges::find_if(choices, [](Term choice) { return !choice.getInfo().weight; });
    const ElementType elementType =
        nonConstant == choices.end() ? context.getDeclaredType("out").elementType : nonConstant->getElementType();
    return emitSwitch(context.getInput("mask"), std::ssize(choices), [&](Index index) {
        return Terms{choices.at(index).getInfo().weight ? cast(choices[index], elementType) : choices[index]};
    })[0];
}

/// A loop-carried variable may change its dimensions. One without an initial value starts as a placeholder constant of
/// arbitrary type and rank.
SymbolicInfo getLoopCarriedInfo(Term initial, const ValueType& declared) {
    SymbolicInfo info = initial.getInfo().withRankOnly();
    if (info.kind != ValueType::Kind::Tensor) return {info.kind, info.elementType};
    if (!initial.getInfo().weight || !declared.dimensions) return info;
    const bool isPlaceholder =
        declared.elementType != info.elementType || std::ssize(*declared.dimensions) > initial.getRank();
    return isPlaceholder ? SymbolicInfo::fromType(declared).withRankOnly() : info;
}

Term lowerWhile(LoweringContext& context) {
    Translator& translator = context.getTranslator();
    const Program& program = translator.getProgram();
    const BlockId id = context.getOp().blocks.at(0);
    const Block& block = program.blocks[id];
    const std::vector<VariableId> written = translator.findOuterWrites(id);
    const std::vector<VariableId> carried = block.parameters + written;
    const VariableId condition = context.getInputVariables("condition").at(0);

    // The legacy format lists every variable that the block accesses.
    const std::vector<VariableId> operands = context.takeRemainingVariables();
    Terms initialValues = program.isPir ? readVariables(translator, operands) : Terms();
    for (const VariableId variable : written) {
        const ValueType& declared = program.variables[variable].type;
        initialValues.push_back(translator.isWritten(variable) || declared.containedType
                                    ? translator.read(variable)
                                    : makePlaceholder(translator, SymbolicInfo::fromType(declared)));
    }
    if (initialValues.size() != carried.size())
        fail("the loop has {} initial values, but its body has {} parameters", initialValues.size(), carried.size());
    const Term initialCondition = toScalarBool(translator.read(condition));
    Terms bodyOutputs;
    const Subgraph body = translator.translateBlock(
        id,
        [&] {
            translator.addParameter(SymbolicInfo::makeTensor(ElementType::Int64, SymbolicShape{}));
            translator.addParameter(SymbolicInfo::makeTensor(ElementType::Bool, SymbolicShape{}));
            for (std::size_t index = 0; index < carried.size(); ++index)
                translator.bindParameter(
                    carried[index], getLoopCarriedInfo(initialValues[index], program.variables[carried[index]].type));
        },
        [&] {
            bodyOutputs = readVariables(translator, (program.isPir ? block.results : std::vector{condition}) + written);
            if (bodyOutputs.size() != carried.size() + 1)
                fail("the loop body returns {} values, but must return {}: the condition and one value per parameter",
                     bodyOutputs.size(), carried.size() + 1);
            bodyOutputs[0] = toScalarBool(bodyOutputs[0]);
            return bodyOutputs;
        });
    for (std::size_t index = 0; index < initialValues.size(); ++index)
        if (initialValues[index].getInfo().kind == ValueType::Kind::Tensor)
            initialValues[index] = cast(initialValues[index], bodyOutputs[index + 1].getElementType());
    const Terms results = translator.emit("Loop", Terms{Term(), initialCondition} + initialValues, {{"body", body}},
                                          std::ssize(initialValues));
    for (std::size_t index = 0; index < results.size(); ++index)
        if (!results[index].getInfo().shape)
            translator.assumeInfo(results[index], bodyOutputs[index + 1].getInfo().withRankOnly());
    return writeVariables(context, program.isPir ? getResultVariables(context.getOp()) + written : written, results);
}

}  // namespace

LoweringDefs getControlFlowLowerings() {
    return {
        {"if", "", "condition > out", lowerIf},
        {"", "conditional_block conditional_block_infer", "condition|Cond input > out", lowerConditionalBlock},
        {"", "select_input", "x mask > out", lowerSelectInput},
        {"while", "=", "condition > out", lowerWhile},
    };
}

}  // namespace opscope::paddle
