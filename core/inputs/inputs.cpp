#include "core/inputs/inputs.h"

#include <charconv>

#include <absl/strings/str_split.h>

#include "core/inputs/input_files.h"
#include "core/inputs/input_roles.h"
#include "core/onnx/value_file.h"
#include "core/tensor_io/number_text.h"
#include "core/tensor_io/polygraphy.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

ValueId requireInput(const Model& model, const std::string& name) {
    for (const ValueId input : model.getMainGraph().inputs)
        if (model.values[input].name == name) return input;
    fail("the model has no input named \"{}\"; its inputs are: {}", name,
         joinText(model.getRequiredInputs(), ", ", [&](ValueId input) { return model.values[input].name; }));
}

Tensor convertForInput(const Value& input, const Tensor& provided) {
    Tensor converted = tryConvertExactly(provided, input.type.elementType);
    if (converted) return converted;
    if (!isNumberOrBool(input.type.elementType) || !isNumberOrBool(provided.type()))
        fail("the input \"{}\" is {}, but was given {}", input.name, toString(input.type), describe(provided));
    fail("the input \"{}\" is {}, and the provided {} has values that {} cannot represent", input.name,
         toString(input.type), describe(provided), getTypeName(input.type.elementType));
}

ExpectedShape getExpectedShape(const Value& input, const InputRequest& request) {
    if (const auto match = request.shapes.find(input.name); match != request.shapes.end()) return match->second;
    if (!input.type.dimensions) return std::nullopt;
    Shape shape;
    for (const Dimension& dimension : *input.type.dimensions)
        shape.append(request.dimensions.contains(dimension.name) ? request.dimensions.at(dimension.name)
                                                                 : dimension.size);
    return shape;
}

/// Throws unless `shape` is compatible with the declared shape. Adds its named dimensions to `sizes`, for the inputs
/// that remain to be generated.
void bindShape(const Value& input, const Shape& shape, const DimensionSizes& requested, DimensionSizes& sizes) {
    if (!input.type.dimensions) return;
    const std::vector<Dimension>& declared = *input.type.dimensions;
    const auto isCompatible = [](const Dimension& dimension, Index size) {
        return !dimension.isStatic() || dimension.isNominal || dimension.size == size;
    };
    if (!std::ranges::equal(declared, shape, isCompatible))
        fail("the input \"{}\" is {}, but was given the shape {}", input.name, toString(input.type), toString(shape));
    for (Index axis = 0; axis < shape.rank(); ++axis) {
        const std::string& name = declared[axis].name;
        if (const auto match = requested.find(name); match != requested.end() && match->second != shape[axis])
            fail("the dimension \"{}\" is set to {}, but the input \"{}\" was given the shape {}", name, match->second,
                 input.name, toString(shape));
        if (!name.empty()) sizes.try_emplace(name, shape[axis]);
    }
}

void checkDimensionNames(const Model& model, const DimensionSizes& sizes) {
    DimensionSizes declared;
    for (const ValueId input : model.getMainGraph().inputs)
        for (const Dimension& dimension : model.values[input].type.dimensions.value_or(std::vector<Dimension>{}))
            if (!dimension.name.empty()) declared[dimension.name];
    for (const auto& [name, size] : sizes)
        if (!declared.contains(name))
            fail("no input has a dimension named \"{}\"; the named dimensions are: {}", name,
                 declared.empty() ? "none" : joinText(declared, ", ", [](const auto& entry) { return entry.first; }));
}

/// A required input that is not in `provided` is part of the problem if `canGenerate` accepts it.
InputProblem makeInputProblem(const Model& model, const InputRequest& request, const Feeds& provided,
                              FunctionRef<bool(const Value&)> canGenerate) {
    checkDimensionNames(model, request.dimensions);
    InputProblem problem{.dimensions = request.dimensions};
    std::map<ValueId, Shape>& shapes = problem.shapes;
    for (const auto& [input, feed] : provided)
        if (feed.isTensor()) shapes[input] = (problem.providedValues[input] = feed.tensor()).shape();
    for (const auto& [name, shape] : request.shapes)
        if (const auto [entry, isNew] = shapes.try_emplace(requireInput(model, name), shape); entry->second != shape)
            fail("the input \"{}\" is set to the shape {}, but its file has {}", name, toString(shape),
                 toString(entry->second));

    for (const auto& [input, shape] : shapes)
        bindShape(model.values[input], shape, request.dimensions, problem.dimensions);
    for (const ValueId input : model.getMainGraph().inputs) {
        const Value& value = model.values[input];
        if (!shapes.contains(input) && !provided.contains(input)) {
            if (value.weight || !canGenerate(value)) continue;
            problem.unshapedInputs.push_back(input);
        }
        const auto setting = request.settings.find(value.name);
        if (provided.contains(input) ||
            (setting != request.settings.end() && setting->second.source != InputSetting::Source::Generated))
            problem.hasProvidedIds |= isInteger(value.type.elementType) && !containsAny(value.name, {"mask"});
        else
            problem.generatedInputs.insert(input);
    }
    return problem;
}

template <typename Make>
auto withInputErrorContext(const Value& input, Make make) {
    try {
        return make();
    } catch (const Error& error) {
        fail("invalid values for the input \"{}\": {}", input.name, std::string(error.what()));
    }
}

class InputReader {
public:
    explicit InputReader(const Model& model) : model_(model), requiredInputs_(model.getRequiredInputs()) {}

    void readBundle(const fs::path& bundle) {
        const fs::path path = findPolygraphyIteration(bundle).value_or(bundle);
        if (fs::is_directory(path)) {
            readDataSet(path);
            return;
        }
        const std::vector<NamedRuntimeValue> arrays = readTensorFile(path);
        // np.savez names its positional arguments arr_0, arr_1 and so on.
        const bool isSingleArray = arrays.size() == 1 && (arrays[0].name.empty() || arrays[0].name == "arr_0");
        if (isSingleArray && requiredInputs_.size() == 1)
            setInput(requiredInputs_[0], arrays[0].value, path);
        else if (isSingleArray && arrays[0].name.empty())
            fail("\"{}\" contains one unnamed tensor, but the model has {} inputs; use -i NAME=FILE", path.string(),
                 requiredInputs_.size());
        else
            for (const NamedRuntimeValue& array : arrays) setInput(requireInput(model_, array.name), array.value, path);
    }

    void readSetting(const std::string& name, const InputSetting& setting, const InputRequest& request) {
        const ValueId id = requireInput(model_, name);
        const Value& input = model_.values[id];
        if (setting.source == InputSetting::Source::File) {
            if (setting.file.empty())
                fail("the setup file specifies no file for the input \"{0}\"; add \"file\", or pass -i {0}=FILE", name);
            const ImagePreprocessing preprocessing = getPreprocessing(setting);
            const LoadedInput loaded =
                readInputFile(setting.file, input, getExpectedShape(input, request), preprocessing);
            setInput(id, loaded.value, setting.file);
            if (!loaded.description.empty()) origins[id] += ": " + loaded.description;
        } else if (setting.source == InputSetting::Source::Values) {
            inputs.feeds[id] = withInputErrorContext(input, [&] {
                return reshapeForInput(input, getExpectedShape(input, request),
                                       parseTable(setting.text, input.type.elementType));
            });
            origins[id] = "typed";
        } else {
            inputs.feeds.erase(id);
        }
    }

    Inputs inputs;
    std::map<ValueId, std::string> origins;

private:
    ImagePreprocessing getPreprocessing(const InputSetting& setting) const {
        if (setting.image || !isImageFile(setting.file)) return setting.image.value_or(ImagePreprocessing{});
        const InferenceConfig& inferenceConfig = model_.inferenceConfig.get();
        if (!inferenceConfig.error.empty())
            fail("\"{}\" specifies the model's image preprocessing, but cannot be read: {}", inferenceConfig.sourceFile,
                 inferenceConfig.error);
        return inferenceConfig.image.value_or(ImagePreprocessing{});
    }

    /// ONNX's test layout binds files to inputs by position, regardless of the tensor names.
    void readDataSet(const fs::path& directory) {
        const std::vector<fs::path> files = listNumberedFiles(directory, "input");
        const std::vector<ValueId>& targets =
            files.size() > requiredInputs_.size() ? model_.getMainGraph().inputs : requiredInputs_;
        if (files.size() > targets.size() || (files.empty() && !requiredInputs_.empty()))
            fail("\"{}\" contains {} input_N.pb files, but the model has {} inputs", directory.string(), files.size(),
                 requiredInputs_.size());
        for (std::size_t index = 0; index < files.size(); ++index)
            setInput(targets[index], readValueProto(files[index], model_.values[targets[index]].type).value,
                     files[index]);
    }

    void setInput(ValueId input, const RuntimeValue& provided, const fs::path& file) {
        const Value& value = model_.values[input];
        const RuntimeValue& converted = inputs.feeds[input] =
            provided.isTensor() ? convertForInput(value, provided.tensor()) : provided;
        origins[input] = "from " + file.string();
        if (provided.isTensor() && provided.tensor().type() != converted.tensor().type())
            origins[input] += formatText(", converted from {}", getTypeName(provided.tensor().type()));
        inputs.files.push_back(file);
    }

    const Model& model_;
    std::vector<ValueId> requiredInputs_;
};

bool isContainer(const Value& input) {
    return input.type.kind == ValueType::Kind::Sequence || input.type.kind == ValueType::Kind::Optional;
}

/// Returns whether the solver chooses the shape of `input`. Throws if `input` cannot be generated.
bool requireGeneratable(const Value& input) {
    if (isContainer(input)) return false;
    if (input.type.kind != ValueType::Kind::Tensor || input.type.elementType == ElementType::Undefined)
        fail("the input \"{}\" is of type {}, which cannot be generated", input.name, toString(input.type));
    if (!input.type.dimensions)
        fail("the input \"{}\" declares no shape; set one with --shape, or provide a value", input.name);
    return true;
}

GeneratedTensor generateFromSetting(const InputSetting& setting, ElementType type, const Shape& shape,
                                    std::uint64_t seed) {
    if (setting.source == InputSetting::Source::Constant)
        return {kernels::makeCopy(parseElement(setting.text, type), shape), "all " + setting.text};
    const Tensor parameters = parseTable(setting.text, type);
    const bool isRandom = setting.source == InputSetting::Source::Random;
    if (parameters.size() != 2 || !isNumberOrBool(type))
        fail("expected two numbers ({}), but got \"{}\" for type {}",
             isRandom ? "minimum and maximum" : "start and step", setting.text, getTypeName(type));
    const std::vector<double> numbers = kernels::toDoubles(parameters);
    if (isRandom && numbers[0] > numbers[1])
        fail("the minimum {} is greater than the maximum {}", numbers[0], numbers[1]);
    if (isRandom)
        return {generateUniform(numbers[0], numbers[1], type, shape, seed),
                formatText("random, from {} to {}", numbers[0], numbers[1])};
    const Tensor rangeValues(ElementType::Float64, shape);
    for (Index index = 0; index < rangeValues.size(); ++index)
        rangeValues.data<double>()[index] = numbers[0] + static_cast<double>(index) * numbers[1];
    Tensor range = tryConvertExactly(rangeValues, type);
    if (!range)
        fail("the range from {} in steps of {} has values that {} cannot represent", numbers[0], numbers[1],
             getTypeName(type));
    return {std::move(range), formatText("from {} in steps of {}", numbers[0], numbers[1])};
}

}  // namespace

Shape parseShape(std::string text, const std::string& context) {
    std::erase_if(text,
                  [](char character) { return std::string_view("[]() ").find(character) != std::string_view::npos; });
    std::vector<std::string_view> parts = absl::StrSplit(text, absl::ByAnyChar("xX,"));
    // A scalar's shape is empty, and Python prints a 1-tuple with a trailing comma.
    if (parts.back().empty()) parts.pop_back();
    Shape shape;
    for (const std::string_view part : parts) {
        Index size = -1;
        const auto parsed = std::from_chars(part.data(), part.data() + part.size(), size);
        if (parsed.ec != std::errc{} || parsed.ptr != part.data() + part.size() || size < 0)
            fail("\"{}\" in \"{}\" is not a size; sizes are non-negative integers, as in 1x3x224x224", part, context);
        shape.append(size);
    }
    return shape;
}

std::map<std::string, InputSetting> mergeFilesIntoSettings(const InputRequest& request) {
    std::map<std::string, InputSetting> settings = request.settings;
    for (const auto& [name, path] : request.files)
        settings[name] = {InputSetting::Source::File, "", path, settings[name].image};
    return settings;
}

Inputs makeInputs(const Model& model, const InputRequest& request, const Feeds& fallbacks) {
    InputReader reader(model);
    if (!request.bundle.empty()) reader.readBundle(request.bundle);
    std::map<std::string, InputSetting> settings = mergeFilesIntoSettings(request);
    for (const auto& [name, setting] : settings) reader.readSetting(name, setting, request);
    Inputs inputs = std::move(reader.inputs);
    for (const auto& [input, fallback] : fallbacks)
        if (!settings.contains(model.values[input].name)) inputs.feeds.try_emplace(input, fallback);

    const InputProblem problem = makeInputProblem(model, request, inputs.feeds, &requireGeneratable);
    const InputSolution solution = solveInputs(model, problem);
    const std::map<ValueId, Shape>& shapes = solution.context.shapes;
    inputs.generatedDimensions = solution.generatedDimensions;
    for (const ValueId input : model.getMainGraph().inputs) {
        // Space the seeds so that no two inputs, in one run or in runs with nearby seeds, get the same random numbers.
        const std::uint64_t seed = request.seed * 1000003 + inputs.sources.size();
        const Value& value = model.values[input];
        if (inputs.feeds.contains(input)) {
            inputs.sources.push_back({input, false, reader.origins[input]});
        } else if (isContainer(value) && !value.weight) {
            inputs.feeds[input] = generateContainer(value, problem.dimensions, seed);
            inputs.sources.push_back({input, true, "random"});
        } else if (const auto shape = shapes.find(input); shape != shapes.end()) {
            const InputSetting& setting = settings[value.name];
            GeneratedTensor generated =
                solution.operands.contains(input) ? solution.operands.at(input)
                : setting.source == InputSetting::Source::Generated
                    ? generateTensor(model, input, solution.context, seed)
                    : withInputErrorContext(value, [&] {
                          return generateFromSetting(setting, value.type.elementType, shape->second, seed);
                      });
            inputs.feeds[input] = std::move(generated.tensor);
            inputs.sources.push_back({input, true, std::move(generated.reason)});
        }
    }
    return inputs;
}

Feeds::value_type makeFeed(const Model& model, const std::string& name, const RuntimeValue& provided) {
    const ValueId input = requireInput(model, name);
    if (!provided.isTensor()) return {input, provided};
    DimensionSizes sizes;
    bindShape(model.values[input], provided.tensor().shape(), {}, sizes);
    return {input, convertForInput(model.values[input], provided.tensor())};
}

std::map<ValueId, ValueType> resolveInputTypes(const Model& model, const InputRequest& request) {
    const auto hasRank = [](const Value& input) {
        return input.type.dimensions && std::ssize(*input.type.dimensions) <= Shape::maxRank;
    };
    std::map<ValueId, ValueType> types;
    for (const InputSolution solution = solveInputs(model, makeInputProblem(model, request, {}, hasRank));
         const auto& [input, shape] : solution.context.shapes)
        types[input] = ValueType::makeTensorType(model.values[input].type.elementType, shape);
    return types;
}

}  // namespace opscope
