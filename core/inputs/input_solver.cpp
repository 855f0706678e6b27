// Each dynamic dimension, and each element of a small integer input, is a variable with a default. Shape inference on
// the defaults checks every node's constraints. If one is violated, inference on the variables as symbols gives the
// constraints as formulas, and the solver's result is checked in the same way.
#include "core/inputs/input_solver.h"

#include "core/inputs/default_dimensions.h"
#include "core/inputs/input_roles.h"
#include "core/inputs/operand_values.h"
#include "core/shapes/inference.h"
#include "kernels/base/cast.h"

namespace opscope {
namespace {

using shapes::Constraint;
using shapes::SolverVariable;
using Variables = std::vector<SolverVariable>;

/// The number of pads of a tensor of maximum rank.
constexpr Index maxOperandSize = 2 * Shape::maxRank;
/// Bounds the time spent on a model whose constraints cannot be met.
constexpr Index maxInferredNodeCount = 500'000;

SymbolicInfo makeConstantInfo(const Tensor& tensor) {
    return SymbolicInfo::fromWeight(std::make_shared<const Weight>(tensor));
}

Tensor makeOperand(const std::vector<Index>& elements, const Shape& shape, ElementType type) {
    return kernels::cast(Tensor::of(shape, elements), type);
}

class InputSolver {
public:
    /// Unless `sharesNames` is true, dimensions with the same name are independent, since some exporters name them all
    /// "?".
    InputSolver(const Model& model, const InputProblem& problem, bool sharesNames) : model_(model), problem_(problem) {
        std::map<std::string, std::size_t> variablesByName;
        for (const ValueId input : problem.unshapedInputs) {
            Index axis = 0;
            for (const Dimension& dimension : model.values[input].type.dimensions.value_or(std::vector<Dimension>())) {
                const auto provided = problem.dimensions.find(dimension.name);
                axes_[input].push_back({provided == problem.dimensions.end() ? dimension.size : provided->second});
                if (Axis& newAxis = axes_[input].back(); newAxis.staticSize < 0) {
                    newAxis.variable =
                        sharesNames && !dimension.name.empty()
                            ? variablesByName.try_emplace(dimension.name, dimensions_.size()).first->second
                            : dimensions_.size();
                    if (newAxis.variable == dimensions_.size()) dimensions_.push_back({input, axis});
                }
                ++axis;
            }
            axes_.try_emplace(input);
        }
        hasCache_ = std::ranges::any_of(model.getRequiredInputs(),
                                        [&](ValueId input) { return isKeyValueCache(model.values[input]); });
        defaults_ = chooseDimensions(listDefaultSizes().front());
        addOperandVariables();
    }

    const Variables& getDefaults() const { return defaults_; }

    /// Static float inputs leave nothing to solve, unless they are small enough to be operands.
    bool needsInference() const {
        const GenerationContext context = makeContext(defaults_);
        return !dimensions_.empty() || std::ranges::any_of(problem_.generatedInputs, [&](ValueId input) {
            return isInteger(model_.values[input].type.elementType) || canBeOperand(context.shapes.at(input));
        });
    }

    InputSolution makeSolution(const Variables& variables) const {
        InputSolution solution{makeContext(variables)};
        for (const auto& [input, axes] : axes_)
            for (Index axis = 0; axis < std::ssize(axes); ++axis)
                if (axes[axis].staticSize < 0) solution.generatedDimensions.push_back({input, axis});
        for (const auto& [input, range] : operandVariables_) {
            const Shape& shape = solution.context.shapes.at(input);
            if (!canBeOperand(shape)) continue;
            std::vector<Index> elements = getDefaultElements(input, solution.context);
            bool isSolved = false;
            for (std::size_t index = 0; index < std::min(elements.size(), range.count); ++index) {
                if (variables[range.first + index].value == defaults_[range.first + index].value) continue;
                elements[index] = variables[range.first + index].value;
                isSolved = true;
            }
            if (isSolved)
                solution.operands[input] = {makeOperand(elements, shape, model_.values[input].type.elementType),
                                            toString(elements) + ", which the graph's shapes require"};
        }
        return solution;
    }

    /// Infers the solution's shapes and completes its operands. Returns whether no constraint is violated.
    bool checkSolution(InputSolution& solution) const {
        std::map<ValueId, SymbolicInfo> inputs = makeInputInfos(solution.context);
        for (const auto& [input, operand] : solution.operands) inputs[input] = makeConstantInfo(operand.tensor);
        std::vector<Constraint> constraints;
        solution.context.infos = inferShapes(inputs, constraints, solution.operands);
        return std::ranges::all_of(constraints,
                                   [](const Constraint& constraint) { return constraint.evaluate().value_or(true); });
    }

    Variables solve(const DefaultSizes& sizes) {
        if (!symbolicConstraints_) symbolicConstraints_ = findSymbolicConstraints();
        Variables variables = defaults_;
        std::ranges::copy(chooseDimensions(sizes), variables.begin());
        solveConstraints(*symbolicConstraints_, variables);
        return variables;
    }

private:
    struct Axis {
        /// Negative if the axis is a variable.
        Index staticSize = -1;
        std::size_t variable = 0;
    };

    struct VariableRange {
        std::size_t first;
        std::size_t count;
    };

    static bool canBeOperand(const Shape& shape) {
        return shape.empty() || (shape.rank() == 1 && shape[0] >= 0 && shape[0] <= maxOperandSize);
    }

    Variables chooseDimensions(DefaultSizes sizes) const {
        // Provided tokens after a random cache would produce meaningless logits.
        if (problem_.hasProvidedIds) sizes.pastLength = 0;
        Variables variables;
        for (const auto& [input, axis] : dimensions_)
            variables.push_back(chooseDefaultSize(model_, model_.values[input], axis, sizes, hasCache_));
        return variables;
    }

    GenerationContext makeContext(const Variables& variables) const {
        GenerationContext context{.shapes = problem_.shapes, .hasProvidedIds = problem_.hasProvidedIds};
        for (const auto& [input, axes] : axes_) {
            Shape& shape = context.shapes[input];
            for (const Axis& axis : axes)
                shape.append(axis.staticSize < 0 ? variables[axis.variable].value : axis.staticSize);
        }
        return context;
    }

    std::vector<Index> getDefaultElements(ValueId input, const GenerationContext& context) const {
        return kernels::toIntegers(generateTensor(model_, input, context, 0).tensor);
    }

    void addOperandVariables() {
        const GenerationContext context = makeContext(defaults_);
        for (const ValueId input : problem_.generatedInputs) {
            const ElementType type = model_.values[input].type.elementType;
            if ((type != ElementType::Int32 && type != ElementType::Int64) || !canBeOperand(context.shapes.at(input)) ||
                findInputUses(model_, input, {}).isIndex)
                continue;
            const std::vector<Index> elements = getDefaultElements(input, context);
            operandVariables_[input] = {defaults_.size(), elements.size()};
            for (const Index element : elements) defaults_.push_back({element, std::min<Index>(element, 1)});
        }
    }

    std::map<ValueId, SymbolicInfo> makeInputInfos(const GenerationContext& context) const {
        std::map<ValueId, SymbolicInfo> inputs;
        for (const auto& [input, shape] : context.shapes) {
            const ElementType type = model_.values[input].type.elementType;
            inputs[input] = SymbolicInfo::makeTensor(type, SymbolicShape(shape.begin(), shape.end()));
            const bool isCondition = type == ElementType::Bool && problem_.generatedInputs.contains(input);
            if (const auto provided = problem_.providedValues.find(input); provided != problem_.providedValues.end()) {
                if (inputs[input].isSmall()) inputs[input] = makeConstantInfo(provided->second);
            } else if (canBeOperand(shape) && (isCondition || operandVariables_.contains(input))) {
                inputs[input] = makeConstantInfo(generateTensor(model_, input, context, 0).tensor);
            }
        }
        return inputs;
    }

    std::vector<Constraint> findSymbolicConstraints() const {
        std::map<ValueId, SymbolicInfo> inputs = makeInputInfos(makeContext(defaults_));
        for (const auto& [input, axes] : axes_) {
            SymbolicShape& dims = inputs[input].shape.emplace();
            for (const Axis& axis : axes)
                dims.push_back(axis.staticSize < 0 ? shapes::makeVariable(axis.variable) : axis.staticSize);
        }
        for (const auto& [input, range] : operandVariables_) {
            inputs[input].weight = nullptr;
            SymbolicShape& elements = inputs[input].symbolicElements.emplace();
            for (std::size_t index = 0; index < range.count; ++index)
                elements.push_back(shapes::makeVariable(range.first + index));
        }
        std::vector<Constraint> constraints;
        std::map<ValueId, GeneratedTensor> operands;
        inferShapes(inputs, constraints, operands);
        return constraints;
    }

    std::vector<SymbolicInfo> inferShapes(const std::map<ValueId, SymbolicInfo>& inputs,
                                          std::vector<Constraint>& constraints,
                                          std::map<ValueId, GeneratedTensor>& operands) const {
        std::set<ValueId> unassigned = problem_.generatedInputs;
        return inferReachedNodes(model_, inputs, [&](NodeId id, shapes::InferenceState& state) {
            const Node& node = model_.nodes[id];
            for (Index index = 0; index < std::ssize(node.inputs); ++index)
                if (unassigned.contains(node.inputs[index]) && assignOperand(node, index, state, operands))
                    unassigned.erase(node.inputs[index]);
            std::ranges::move(findConstraints(model_, node, state), std::back_inserter(constraints));
        });
    }

    bool assignOperand(const Node& node, Index index, shapes::InferenceState& state,
                       std::map<ValueId, GeneratedTensor>& operands) const {
        SymbolicInfo& info = state.infos[node.inputs[index]];
        const std::optional<Shape> shape = info.getStaticShape();
        if (!shape || !canBeOperand(*shape) || !isNumberOrBool(info.elementType)) return false;
        shapes::InferenceContext context(model_, node, state);
        const std::optional<OperandValues> values = findOperandValues(context, index, shape->getElementCount());
        if (!values) return false;
        if (!std::ranges::all_of(values->elements, &SymbolicDim::isStatic)) {
            info = info.withoutElements();
            info.symbolicElements = values->elements;
            return true;
        }
        std::vector<Index> elements;
        for (const SymbolicDim& element : values->elements) elements.push_back(element.getValueOr(0));
        const GeneratedTensor& operand =
            operands[node.inputs[index]] = {makeOperand(elements, *shape, info.elementType),
                                            formatText("{}, as {} of {}", toString(elements), values->role, node.op)};
        info = makeConstantInfo(operand.tensor);
        return true;
    }

    const Model& model_;
    const InputProblem& problem_;
    bool hasCache_ = false;
    std::map<ValueId, std::vector<Axis>> axes_;
    /// The first input axis that uses each dimension variable. These variables precede the operand variables.
    std::vector<GeneratedDimension> dimensions_;
    std::map<ValueId, VariableRange> operandVariables_;
    Variables defaults_;
    std::optional<std::vector<Constraint>> symbolicConstraints_;
};

}  // namespace

InputSolution solveInputs(const Model& model, const InputProblem& problem) {
    InputSolver namedSolver(model, problem, true);
    InputSolution best = namedSolver.makeSolution(namedSolver.getDefaults());
    if (!namedSolver.needsInference() || namedSolver.checkSolution(best)) return best;

    InputSolver independentSolver(model, problem, false);
    std::set<std::string> triedKeys;
    Index inferredNodeCount = 0;
    for (InputSolver* solver : {&namedSolver, &independentSolver}) {
        for (const DefaultSizes& sizes : listDefaultSizes()) {
            InputSolution solution = solver->makeSolution(solver->solve(sizes));
            const std::string key =
                joinText(solution.context.shapes, "", [](const auto& entry) { return toString(entry.second); }) +
                joinText(solution.operands, "", [](const auto& entry) { return entry.second.reason; });
            if (!triedKeys.insert(key).second) continue;
            if (solver->checkSolution(solution)) return solution;
            if (triedKeys.size() == 1) best = std::move(solution);
            inferredNodeCount += std::ssize(model.nodes);
            if (inferredNodeCount > maxInferredNodeCount) return best;
        }
    }
    return best;
}

}  // namespace opscope
