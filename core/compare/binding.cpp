#include "core/compare/binding.h"

#include <set>

#include "core/tensor_io/number_text.h"
#include "kernels/base/cast.h"

namespace opscope {
namespace {

using ValueMatches = std::map<ValueId, ValueId>;

/// Maps `sourceIds` to `targetIds` by name. The remaining pairs are ranked by `distance`, with ties broken by position.
ValueMatches bindLists(const Model& sourceModel, std::vector<ValueId> sourceIds, const Model& targetModel,
                       std::vector<ValueId> targetIds, FunctionRef<double(ValueId, ValueId)> distance) {
    ValueMatches matches;
    const auto addMatch = [&](ValueId valueId, ValueId matchId) {
        matches[valueId] = matchId;
        std::erase(sourceIds, valueId);
        std::erase(targetIds, matchId);
    };
    for (const ValueId valueId : std::vector(sourceIds))
        if (const auto match = std::ranges::find_if(
                targetIds, [&](ValueId id) { return targetModel.values[id].name == sourceModel.values[valueId].name; });
            match != targetIds.end())
            addMatch(valueId, *match);
    std::vector<std::tuple<double, Index, ValueId, ValueId>> ranked;
    for (Index sourceIndex = 0; sourceIndex < std::ssize(sourceIds); ++sourceIndex)
        for (Index targetIndex = 0; targetIndex < std::ssize(targetIds); ++targetIndex)
            ranked.emplace_back(distance(sourceIds[sourceIndex], targetIds[targetIndex]),
                                std::abs(sourceIndex - targetIndex), sourceIds[sourceIndex], targetIds[targetIndex]);
    std::ranges::sort(ranked);
    for (const auto& [pairDistance, indexOffset, valueId, matchId] : ranked)
        if (!matches.contains(valueId) && std::ranges::count(targetIds, matchId) > 0) addMatch(valueId, matchId);
    return matches;
}

ValueMatches bindInputs(const Model& sourceModel, const Model& targetModel) {
    return bindLists(sourceModel, sourceModel.getRequiredInputs(), targetModel, targetModel.getRequiredInputs(),
                     [&](ValueId first, ValueId second) {
                         const ValueType& sourceType = sourceModel.values[first].type;
                         const ValueType& targetType = targetModel.values[second].type;
                         const bool ranksDiffer = sourceType.dimensions && targetType.dimensions &&
                                                  sourceType.dimensions->size() != targetType.dimensions->size();
                         return (ranksDiffer ? 1.0 : 0.0) +
                                (isFloat(sourceType.elementType) == isFloat(targetType.elementType) ? 0 : 2);
                     });
}

bool isShapeCompatible(const ValueType& type, const Shape& shape) {
    return !type.dimensions || std::ranges::equal(*type.dimensions, shape, [](const Dimension& dimension, Index size) {
        return !dimension.isStatic() || dimension.isNominal || dimension.size == size;
    });
}

/// Removes ASCII characters other than letters and digits, since file names cannot contain every character.
std::string normalizeName(std::string name) {
    std::erase_if(name, [](unsigned char character) { return character < 128 && std::isalnum(character) == 0; });
    return name;
}

/// Maps the model's `values` to indices into `names`, the dump's tensor names.
ValueMatches bindNames(const Model& model, const std::vector<ValueId>& values, const std::vector<std::string>& names) {
    std::map<std::string, ValueId> exactIds;
    std::multimap<std::string, ValueId> normalizedIds;
    for (ValueId id = 0; id < std::ssize(names); ++id) {
        exactIds[names[id]] = id;
        normalizedIds.emplace(normalizeName(names[id]), id);
    }
    std::multiset<std::string> normalizedNames;
    for (const ValueId id : values) normalizedNames.insert(normalizeName(model.values[id].name));
    ValueMatches matches;
    for (const ValueId id : values) {
        const std::string& name = model.values[id].name;
        if (exactIds.contains(name))
            matches[id] = exactIds[name];
        else if (const std::string key = normalizeName(name);
                 normalizedIds.count(key) == 1 && normalizedNames.count(key) == 1)
            matches[id] = normalizedIds.find(key)->second;
    }
    // Fall back to the names of ONNX's test layout, and then to a single array saved by np.save or np.savez.
    for (const auto& [valueIds, prefix] :
         {std::pair(model.getRequiredInputs(), "input_"), {model.getMainGraph().outputs, "output_"}})
        for (std::size_t index = 0; index < valueIds.size(); ++index)
            if (const auto match = exactIds.find(prefix + std::to_string(index)); match != exactIds.end())
                matches.try_emplace(valueIds[index], match->second);
    if (matches.empty() && names.size() == 1 && model.getMainGraph().outputs.size() == 1)
        matches[model.getMainGraph().outputs[0]] = 0;
    return matches;
}

}  // namespace

InputRequest adaptRequestToBoth(const Model& first, const Model& second, InputRequest request) {
    if (!request.bundle.empty()) return request;
    const std::map<ValueId, ValueType> defaultTypes = resolveInputTypes(first, request);
    for (const auto& [firstInput, secondInput] : bindInputs(first, second)) {
        const std::string& name = first.values[firstInput].name;
        std::optional<Shape> shape = defaultTypes.contains(firstInput)
                                         ? defaultTypes.at(firstInput).getStaticShape()
                                         : second.values[secondInput].type.getStaticShape();
        const auto& declared = second.values[secondInput].type.dimensions;
        if (!shape || !declared || std::ssize(*declared) != shape->rank() || request.files.contains(name) ||
            request.settings.contains(name))
            continue;
        const bool isCompatible =
            defaultTypes.contains(firstInput) && isShapeCompatible(second.values[secondInput].type, *shape);
        for (Index axis = 0; axis < shape->rank(); ++axis)
            if ((*declared)[axis].isStatic()) (*shape)[axis] = (*declared)[axis].size;
        if (!isCompatible && isShapeCompatible(first.values[firstInput].type, *shape))
            request.shapes.try_emplace(name, *shape);
    }
    return request;
}

Feeds adaptFeeds(const Model& second, const Model& first, const Feeds& feeds, std::uint64_t seed,
                 std::vector<std::string>& notes) {
    Feeds adapted;
    for (const auto& [secondInput, firstInput] : bindInputs(second, first)) {
        const Value& input = second.values[secondInput];
        adapted[secondInput] = feeds.at(firstInput);
        if (!adapted[secondInput].isTensor()) continue;
        Tensor tensor = adapted[secondInput].tensor();
        for (const Shape& order : {Shape{0, 2, 3, 1}, Shape{0, 3, 1, 2}}) {
            if (tensor.rank() != 4 || isShapeCompatible(input.type, tensor.shape()) ||
                !isShapeCompatible(input.type, tensor.shape().gather(order)))
                continue;
            tensor = tensor.permute(order);
            notes.push_back(
                formatText("the input \"{}\" of B was transposed to {}", input.name, toString(tensor.shape())));
        }
        const Tensor converted = input.type.elementType == ElementType::Undefined
                                     ? tensor
                                     : tryConvertExactly(tensor, input.type.elementType);
        if (!converted || !isShapeCompatible(input.type, tensor.shape()))
            fail("the input \"{}\" of B is {}, but its counterpart \"{}\" of A is {}", input.name, toString(input.type),
                 first.values[firstInput].name, describe(tensor));
        adapted[secondInput] = converted;
    }
    for (const ValueId input : second.getMainGraph().inputs) {
        const auto sameNameFeed = std::ranges::find_if(
            feeds, [&](const auto& feed) { return first.values[feed.first].name == second.values[input].name; });
        if (sameNameFeed != feeds.end()) adapted.try_emplace(input, sameNameFeed->second);
    }
    Feeds completed;
    for (const ValueId input : second.getRequiredInputs()) {
        if (adapted.contains(input)) continue;
        if (completed.empty()) completed = makeInputs(second, {.seed = seed}, adapted).feeds;
        adapted[input] = completed.at(input);
        notes.push_back(formatText("only B has the input \"{}\", which was generated", second.values[input].name));
    }
    return adapted;
}

Inputs makeInputsFromDump(const Model& model, const InputRequest& request, const TensorDump& dump) {
    std::vector<std::string> names(dump.tensors.size());
    std::ranges::transform(dump.tensors, names.begin(), &NamedRuntimeValue::name);
    const ValueMatches dumpIndices = bindNames(model, model.getRequiredInputs(), names);
    Feeds dumped;
    for (const auto& [id, index] : dumpIndices) {
        const ValueType& type = model.values[id].type;
        const RuntimeValue& value = dump.tensors[index].value;
        const Tensor converted = value.isTensor() ? tryConvertExactly(value.tensor(), type.elementType) : Tensor();
        if (converted && isShapeCompatible(type, converted.shape())) dumped[id] = converted;
    }
    Inputs inputs = makeInputs(model, request, dumped);
    for (InputSource& source : inputs.sources) {
        const Value& input = model.values[source.input];
        if (source.origin.empty()) source.origin = "from the dump";
        if (source.isGenerated && !request.settings.contains(input.name) && dumpIndices.contains(source.input))
            fail("the input \"{}\" is {}, but the tensor in the dump is {}", input.name, toString(input.type),
                 describe(dump.tensors[dumpIndices.at(source.input)].value));
    }
    return inputs;
}

Bindings computeBindings(const ComparedRun& reference, const ComparedRun& candidate, std::vector<std::string>& notes) {
    const Model& candidateModel = candidate.getModel();
    const Model& referenceModel = reference.getModel();
    Bindings bindings;
    if (reference.isDump) {
        std::vector<std::string> names(referenceModel.values.size());
        std::ranges::transform(referenceModel.values, names.begin(), &Value::name);
        bindings.byName = bindNames(candidateModel, candidate.getDataValues(), names);
        for (const ValueId output : candidateModel.getMainGraph().outputs)
            if (bindings.byName.contains(output)) bindings.required[output] = bindings.byName[output];
        return bindings;
    }
    bindings.required = bindLists(candidateModel, candidateModel.getMainGraph().outputs, referenceModel,
                                  referenceModel.getMainGraph().outputs, [&](ValueId valueId, ValueId matchId) {
                                      const Difference difference = measureDifference(
                                          reference.trace.computed[matchId], candidate.trace.computed[valueId]);
                                      return difference.isComparable ? std::min(difference.getError(), 0.5) : 1;
                                  });
    for (const ComparedRun* run : {&reference, &candidate}) {
        const std::size_t outputCount =
            std::set(run->getModel().getMainGraph().outputs.begin(), run->getModel().getMainGraph().outputs.end())
                .size();
        if (outputCount > bindings.required.size())
            notes.push_back(formatText("{} of the outputs of {} have no counterpart",
                                       outputCount - bindings.required.size(), run->label));
    }
    bindings.required.merge(bindInputs(candidateModel, referenceModel));
    return bindings;
}

}  // namespace opscope
