#include <charconv>

#include "core/paddle/lowering_context.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"

namespace opscope::paddle {
namespace {

/// Returns the value of `fill_constant`, preferring `str_value`, which has more precision than the float attribute.
Term getFillValue(LoweringContext& context, ElementType elementType) {
    const std::string text = context.getString("str_value", "");
    if (context.hasInput("value") || text.empty()) return context.getScalarTerm("value", elementType, 0);
    const char* end = text.data() + text.size();
    if (Index integer = 0; !isFloat(elementType))
        if (const auto parsed = std::from_chars(text.data(), end, integer);
            parsed.ptr == end && parsed.ec == std::errc{})
            return context.makeConstant(kernels::cast(Tensor::scalar(integer), elementType));
    double floatValue = 0;
    if (std::from_chars(text.data(), end, floatValue).ec != std::errc{})
        return context.getScalarTerm("value", elementType, 0);
    return context.makeConstant(elementType, {}, {floatValue});
}

Term lowerFull(LoweringContext& context) {
    return full(getFillValue(context, context.getElementType("dtype", ElementType::Float32)),
                context.getListTerm("shape"));
}

Term lowerFullLike(LoweringContext& context) {
    return full(getFillValue(context, context.getElementType("dtype", context.getInput().getElementType())),
                emitShape(context.getInput()));
}

Term lowerFullBatchSizeLike(LoweringContext& context) {
    const std::vector<Index> shapeAttribute = context.getInts("shape");
    std::vector<Operand> shape(shapeAttribute.begin(), shapeAttribute.end());
    shape.at(context.getInt("output_dim_idx", 0)) = emitDim(context.getInput(), context.getInt("input_dim_idx", 0));
    return full(getFillValue(context, context.getElementType("dtype", ElementType::Float32)), shape);
}

Term lowerArange(LoweringContext& context) {
    const ElementType elementType = context.getElementType("dtype", context.getInput("start").getElementType());
    const ElementType computeType = isFloat(elementType) ? kernels::getWidenedType(elementType) : ElementType::Int64;
    return cast(
        emit("Range", {context.getScalarTerm("start", computeType, 0), context.getScalarTerm("end", computeType, 0),
                       context.getScalarTerm("step", computeType, 1)}),
        elementType);
}

/// Each half is computed from the nearer endpoint, so that both endpoints are exact.
Term lowerLinspace(LoweringContext& context) {
    const ElementType elementType = context.getElementType("dtype", ElementType::Float32);
    const auto toFloat64 = [](Term x) { return cast(x, ElementType::Float64); };
    const Term start = toFloat64(context.getScalarTerm("start", elementType, 0));
    const Term stop = toFloat64(context.getScalarTerm("stop", elementType, 0));
    const Term count = context.getScalarTerm("num", ElementType::Int64, 1);
    const Term step = (stop - start) / toFloat64(maximum(count - 1, 1));
    const Term indices = range(count);
    return cast(where(indices < maximum(count / 2, 1), start + step * toFloat64(indices),
                      stop - step * toFloat64(count - 1 - indices)),
                elementType);
}

Term lowerEye(LoweringContext& context) {
    const Term rowCount = context.getScalarTerm("num_rows", ElementType::Int64, 0);
    const Term columnCount = context.getScalarTerm("num_columns", ElementType::Int64, -1);
    const Term isDiagonal =
        equal(unsqueeze(range(rowCount), {1}), range(where(columnCount < 0, rowCount, columnCount)));
    return cast(isDiagonal, context.getElementType("dtype", ElementType::Float32));
}

Term lowerRandom(LoweringContext& context) {
    const ElementType elementType = context.getElementType("dtype", ElementType::Float32);
    const Term zeros = full(context.makeConstant(Tensor::scalar(0.F)), context.getListTerm("shape"));
    AttributeArguments attributes;
    if (const Index seed = context.getInt("seed", 0); seed != 0)
        attributes.emplace_back("seed", static_cast<double>(seed));
    const Term samples = cast(emit(context.getVariant(), {zeros}, attributes), elementType);
    if (context.getVariant() == "RandomNormalLike")
        return samples * context.getFloat("std", 1) + context.getFloat("mean", 0);
    const Term low = context.getScalarTerm("min", elementType, -1);
    return samples * (context.getScalarTerm("max", elementType, 1) - low) + low;
}

}  // namespace

Term makeConstantFromAttributes(LoweringContext& context, ElementType elementType) {
    for (const char* name :
         {"values", "fp32_values", "fp64_values", "fp16_values", "int64_values", "int32_values", "bool_values"}) {
        const Tensor values = context.getAttributeTensor(name);
        if (!values || values.size() == 0) continue;
        const Shape shape(context.getInts("shape"));
        if (shape.isValid() && shape.getElementCount() != values.size() && values.size() != 1)
            fail("the value count {} does not match the shape {}", values.size(), toString(shape));
        const Tensor typed = kernels::cast(values, elementType);
        return context.makeConstant(values.size() == 1 ? kernels::reshape(typed, Shape::makeFilled(shape.rank(), 1))
                                                       : kernels::reshape(typed, shape));
    }
    return full(context.makeConstant(kernels::makeZeroScalar(elementType)), context.getInts("shape"));
}

LoweringDefs getCreationLowerings() {
    return {
        {"full full_with_tensor", "fill_constant", "value|ValueTensor shape|ShapeTensor|ShapeTensorList > out",
         lowerFull},
        {"empty", "=", "shape|ShapeTensor|ShapeTensorList > out", lowerFull},
        {"full_like empty_like", "fill_any_like fill_zeros_like", "x value > out", lowerFullLike},
        {"fill", "fill_any", "x value|value_float > out", lowerFullLike},
        {"full_batch_size_like", "fill_constant_batch_size_like", "x|Input > out", lowerFullBatchSizeLike},
        {"full_int_array", "", "> out",
         [](LoweringContext& context) {
             return cast(context.getListTerm("value"), context.getElementType("dtype", ElementType::Int64));
         }},
        {"assign_value", "=", "-output > out",
         [](LoweringContext& context) {
             return makeConstantFromAttributes(context, context.getElementType("dtype", ElementType::Float32));
         }},
        {"arange", "range", "start end step > out", lowerArange},
        {"linspace", "=", "start stop num > out", lowerLinspace},
        {"eye", "=", "num_rows num_columns > out", lowerEye},
        {"gaussian", "gaussian_random", "shape|ShapeTensor|ShapeTensorList > out", lowerRandom, "RandomNormalLike"},
        {"uniform", "uniform_random", "shape|ShapeTensor|ShapeTensorList min max > out", lowerRandom,
         "RandomUniformLike"},
    };
}

}  // namespace opscope::paddle
