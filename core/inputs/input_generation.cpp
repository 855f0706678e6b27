#include "core/inputs/input_generation.h"

#include <cmath>
#include <random>

#include "core/inputs/input_roles.h"
#include "core/processing/image_preprocessing.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

/// Returns the size of axis 1 of the first input of rank 2 or more, as in [batch, sequence].
Index findSequenceLength(const std::map<ValueId, Shape>& shapes) {
    for (const auto& [input, shape] : shapes)
        if (shape.rank() >= 2) return shape[1];
    return 1;
}

/// Returns the height and width of the first image input; empty if there is none.
Shape findImageSize(const std::map<ValueId, Shape>& shapes) {
    for (const auto& [input, shape] : shapes)
        if (shape.rank() == 4 && shape[1] <= 4) return shape.dropFront(2);
    return {};
}

Tensor makeFilledTensor(ElementType type, const Shape& shape, Index value) {
    return kernels::makeCopy(kernels::cast(Tensor::scalar(value), type), shape);
}

/// The C++ standard specifies the engine's output but not that of the distributions, so `fromBits` does the mapping.
template <typename T, typename FromBits>
Tensor generateRandomTensor(const Shape& shape, std::uint64_t seed, FromBits fromBits) {
    std::mt19937_64 engine(seed);
    Tensor tensor(getElementType<T>(), shape);
    std::generate_n(tensor.data<T>(), tensor.size(), [&] { return fromBits(engine()); });
    return tensor;
}

}  // namespace

Tensor generateUniform(double minimum, double maximum, ElementType type, const Shape& shape, std::uint64_t seed) {
    const auto fromBits = [&](std::uint64_t bits) {
        const double fraction = static_cast<double>(bits >> 11) * 0x1p-53;
        return isFloat(type) ? std::lerp(minimum, maximum, fraction)
                             : std::floor(std::lerp(minimum, maximum + 1, fraction));
    };
    return kernels::cast(generateRandomTensor<double>(shape, seed, fromBits), type);
}

RuntimeValue generateContainer(const Value& input, const std::map<std::string, Index>& dimensions, std::uint64_t seed) {
    constexpr Index itemCount = 3;
    const ValueType* type = &input.type;
    if (type->kind == ValueType::Kind::Optional && type->containedType) type = type->containedType.get();
    const bool isSequence = type->kind == ValueType::Kind::Sequence && type->containedType;
    if (isSequence) type = type->containedType.get();
    if (type->kind != ValueType::Kind::Tensor || !isNumberOrBool(type->elementType))
        fail("the input \"{}\" is of type {}, which cannot be generated", input.name, toString(input.type));
    Shape shape;
    for (const Dimension& dimension : type->dimensions.value_or(std::vector<Dimension>(1)))
        shape.append(dimension.isStatic()                  ? dimension.size
                     : dimensions.contains(dimension.name) ? dimensions.at(dimension.name)
                                                           : 1);
    const auto makeItem = [&](Index index) {
        return generateUniform(isFloat(type->elementType) ? -1 : 0, 1, type->elementType, shape,
                               seed * itemCount + index);
    };
    if (!isSequence) return makeItem(0);
    RuntimeValue::Sequence items;
    for (Index index = 0; index < itemCount; ++index) items.emplace_back(makeItem(index));
    return items;
}

GeneratedTensor generateTensor(const Model& model, ValueId input, const GenerationContext& context,
                               std::uint64_t seed) {
    const Shape& shape = context.shapes.at(input);
    const std::string& name = model.values[input].name;
    const ElementType type = model.values[input].type.elementType;
    const InputUses uses = findInputUses(model, input, context.infos);
    const Index sequenceLength = findSequenceLength(context.shapes);
    const Shape imageSize = findImageSize(context.shapes);
    const auto generateIntegersBelow = [&](Index limit) {
        return kernels::cast(generateRandomTensor<Index>(shape, seed, [&](std::uint64_t bits) { return bits % limit; }),
                             type);
    };

    if (type == ElementType::String)
        return {kernels::makeCopy(Tensor::scalar(InternedString("text")), shape), "the string \"text\""};
    if (isComplex(type)) return {kernels::makeCopy(kernels::makeZeroScalar(type), shape), "zeros"};
    if (containsAny(name, {"mask"})) return {makeFilledTensor(type, shape, 1), "ones, as the input is a mask"};
    if (isInteger(type) && containsAny(name, {"position"}) && !shape.empty() &&
        (uses.tableSize == 0 || uses.tableSize >= shape.back()))
        return {kernels::makeCopy(kernels::cast(kernels::makeAxisIndices(shape, shape.rank() - 1), type), shape),
                "0, 1, 2 and so on, as the input contains positions"};
    if (containsAny(name, {"im_shape", "im_size", "image_shape", "img_size", "target_size"}) && !imageSize.empty() &&
        !shape.empty() && shape.back() == 2)
        return {kernels::makeCopy(kernels::cast(Tensor::vector(std::vector(imageSize.begin(), imageSize.end())), type),
                                  shape),
                "the image's height and width"};
    if (isInteger(type) && (name == "sr" || containsAny(name, {"sample_rate", "sampling_rate"})))
        return {makeFilledTensor(type, shape, defaultSampleRate), "16000, as the input is a sample rate"};
    if (isInteger(type) && context.hasProvidedIds && containsAny(name, {"token_type", "type_id", "segment", "sent_id"}))
        return {makeFilledTensor(type, shape, 0), "zeros, as the provided ids are one segment"};
    if (uses.tableSize > 0)
        return {generateIntegersBelow(uses.tableSize),
                formatText("random ids below {}, the size of \"{}\"", uses.tableSize, model.values[uses.table].name)};
    if (uses.isIndex) return {makeFilledTensor(type, shape, 0), "zeros, as the input indexes a tensor of unknown size"};
    if (isInteger(type) && containsAny(name, {"len"}))
        return {makeFilledTensor(type, shape, sequenceLength),
                formatText("{}, the length of the sequence", sequenceLength)};
    if (uses.isDivisor) return {makeFilledTensor(type, shape, 1), "ones, as the input is a divisor"};
    if (containsAny(name, {"scale", "speed"}) && shape.rank() <= 2)
        return {makeFilledTensor(type, shape, 1), "ones, as the input is a scale"};
    if (type == ElementType::Bool) return {makeFilledTensor(type, shape, 1), "true"};
    if (isInteger(type) && getByteWidth(type) == 1) return {generateIntegersBelow(256), "random bytes"};
    if (isInteger(type)) return {makeFilledTensor(type, shape, 1), "ones, as the valid range is unknown"};
    if (isImageInput(model.values[input], shape.rank()) && std::min(shape[1], shape[3]) <= 4 && shape[2] >= 16)
        return {kernels::cast(generateSyntheticImage(shape, seed), type),
                "a synthetic image of strokes and blocks, from -1 to 1, as a detector finds nothing in noise"};
    const auto toUniformFloat = [](std::uint64_t bits) { return static_cast<float>(bits >> 40) * 0x1p-23F - 1; };
    return {kernels::cast(generateRandomTensor<float>(shape, seed, toUniformFloat), type), "random, from -1 to 1"};
}

}  // namespace opscope
