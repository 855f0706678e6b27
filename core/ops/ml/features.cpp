#include <bit>
#include <cmath>
#include <unordered_map>

#include "core/ops/ml/common.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/movement/pad.h"
#include "kernels/movement/scatter.h"
#include "kernels/reduce/reduction.h"

namespace opscope::ops {
namespace {

using kernels::Comparison;
using ml::readTensorAttribute;
constexpr ElementType float32 = ElementType::Float32;

/// Maps keys to their indices. All NaNs are the same key.
class KeyTable {
public:
    explicit KeyTable(const Tensor& keys) : type_(keys.type()), keyCount_(keys.size()) {
        if (!keys) fail("the attribute with the keys or categories is missing or empty");
        Index keyIndex = 0;
        for (const Index code : encodeKeys(keys)) indexByCode_[code] = keyIndex++;
    }

    Index size() const { return keyCount_; }

    /// Returns the key index of each element of `x`, or `size()` for an element that is not a key.
    Tensor find(const Tensor& x) const {
        if ((x.type() == ElementType::String) != (type_ == ElementType::String))
            fail("the input is {}, but the keys are {}", describe(x), getTypeName(type_));
        std::vector<Index> codes =
            encodeKeys(isFloat(type_) ? x : kernels::cast(x, isInteger(type_) ? ElementType::Int64 : type_));
        for (Index& code : codes) {
            const auto match = indexByCode_.find(code);
            code = match == indexByCode_.end() ? keyCount_ : match->second;
        }
        return Tensor::of(x.shape(), codes);
    }

private:
    std::vector<Index> encodeKeys(const Tensor& x) const {
        if (isInteger(type_)) return kernels::toIntegers(x);
        std::vector<Index> codes;
        if (type_ == ElementType::String)
            for (const InternedString text : kernels::toStrings(x)) codes.push_back(std::bit_cast<Index>(text));
        else
            for (const double value : kernels::toDoubles(x))
                codes.push_back(std::isnan(value) ? -1 : std::bit_cast<Index>(value + 0.0));
        return codes;
    }

    ElementType type_;
    Index keyCount_;
    std::unordered_map<Index, Index> indexByCode_;
};

using Mapping = std::function<Tensor(const Tensor&)>;

Mapping readMapping(Attributes& attributes, const Tensor& keys, const Tensor& values) {
    if (!values || keys.size() != values.size())
        fail("the attributes have {} keys and {} values, but the counts must be equal and positive", keys.size(),
             values.size());
    const Tensor defaultString = Tensor::scalar(InternedString(attributes.getString("default_string", "_Unused")));
    const Tensor defaultFloat = Tensor::scalar(attributes.getFloat("default_float", -0.F));
    const Tensor defaultInt = Tensor::scalar(attributes.getInt("default_int64", -1));
    Tensor defaultValue = readTensorAttribute(attributes, {"default_tensor"});
    if (!defaultValue)
        defaultValue = values.type() == ElementType::String
                           ? defaultString
                           : kernels::cast(isFloat(values.type()) ? defaultFloat : defaultInt, values.type());
    const Tensor valuesWithDefault = kernels::concatenate(std::array{values, kernels::reshape(defaultValue, {1})}, 0);
    return [table = KeyTable(keys), valuesWithDefault](const Tensor& x) {
        return kernels::gather(valuesWithDefault, table.find(x), 0);
    };
}

/// Returns a kernel that maps `strings` to `integers` or the reverse, depending on the input's element type.
OpKernel makeBidirectionalMapper(Attributes& attributes, const Tensor& strings, const Tensor& integers) {
    return [toIntegers = readMapping(attributes, strings, integers),
            toStrings = readMapping(attributes, integers, strings)](OpContext& context) {
        const Tensor x = context.getInput(0);
        return x.type() == ElementType::String ? toIntegers(x) : toStrings(x);
    };
}

OpKernel prepareCategoryMapper(Attributes& attributes) {
    return makeBidirectionalMapper(attributes, readTensorAttribute(attributes, {"cats_strings"}),
                                   readTensorAttribute(attributes, {"cats_int64s"}));
}

OpKernel prepareLabelEncoder(Attributes& attributes) {
    if (attributes.getOpset() < 2) {
        const Tensor classes = readTensorAttribute(attributes, {"classes_strings"});
        return makeBidirectionalMapper(attributes, classes, kernels::makeAxisIndices({classes.size()}, 0));
    }
    const auto readList = [&](const std::string& prefix) {
        return readTensorAttribute(attributes,
                                   {prefix + "_strings", prefix + "_int64s", prefix + "_floats", prefix + "_tensor"});
    };
    return [mapping = readMapping(attributes, readList("keys"), readList("values"))](OpContext& context) {
        return mapping(context.getInput(0));
    };
}

OpKernel prepareOneHotEncoder(Attributes& attributes) {
    return [table = KeyTable(readTensorAttribute(attributes, {"cats_strings", "cats_int64s"})),
            allowsUnknown = attributes.getBool("zeros", true)](OpContext& context) {
        const Tensor indices = table.find(context.getInput(0));
        if (!allowsUnknown) {
            const std::vector<Index> categories = kernels::toIntegers(indices);
            if (const auto unknown = std::ranges::find(categories, table.size()); unknown != categories.end())
                fail("input element {} is not in cats_strings or cats_int64s, and zeros is 0",
                     unknown - categories.begin());
        }
        return kernels::cast(kernels::compare(Comparison::Equal, kernels::unsqueeze(indices, Shape{-1}),
                                              kernels::makeAxisIndices({table.size()}, 0)),
                             float32);
    };
}

/// Returns a [1, columnCount] row with `values` at `indices` and `fillValue` elsewhere. Values whose index equals
/// `columnCount` are dropped.
Tensor scatterToRow(const Tensor& indices, const Tensor& values, Index columnCount, const Tensor& fillValue) {
    const Tensor row =
        kernels::scatterElements(fillValue.broadcastTo({columnCount + 1}), indices, values, 0, std::nullopt);
    return kernels::reshape(row.slice(0, 0, columnCount), {1, columnCount});
}

OpKernel prepareDictVectorizer(Attributes& attributes) {
    return [table = KeyTable(readTensorAttribute(attributes, {"string_vocabulary", "int64_vocabulary"}))](
               OpContext& context) {
        const RuntimeValue::Map map = context.getInputValue(0).map();
        return scatterToRow(table.find(map.keys), map.values, table.size(), kernels::makeZeroScalar(map.values.type()));
    };
}

OpKernel prepareCastMap(Attributes& attributes) {
    const ElementType type =
        std::array{float32, ElementType::String,
                   ElementType::Int64}[attributes.getEnum<int>("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
    const bool isSparse = attributes.getEnum<bool>("map_form", {"DENSE", "SPARSE"});
    const Index sparseLength = attributes.getInt("max_map", 1);
    Shape{sparseLength}.getElementCount();
    return [=](OpContext& context) {
        const RuntimeValue::Map map = context.getInputValue(0).map();
        std::vector<Index> sortedKeys = kernels::toIntegers(map.keys);
        std::ranges::sort(sortedKeys);
        const Tensor indices = isSparse ? kernels::binary(kernels::Binary::Min, map.keys, Tensor::scalar(sparseLength))
                                        : KeyTable(Tensor::vector(sortedKeys)).find(map.keys);
        return scatterToRow(indices, kernels::cast(map.values, type), isSparse ? sparseLength : map.keys.size(),
                            kernels::makeScalar(type, 0));
    };
}

OpKernel prepareZipMap(Attributes& attributes) {
    return [labels = ml::readLabels(attributes)](OpContext& context) -> RuntimeValue {
        const Tensor rows =
            requireShape(kernels::cast(ml::readSamples(context), float32), {-1, labels.size()}, "the scores");
        RuntimeValue::Sequence maps;
        for (Index row = 0; row < rows.shape()[0]; ++row)
            maps.emplace_back(RuntimeValue::Map{labels, kernels::selectIndex(rows, 0, row)});
        return maps;
    };
}

Tensor computeArrayFeatureExtractor(OpContext& context) {
    const Tensor x = context.getInput(0);
    const Tensor indices = context.getInput(1);
    return kernels::gather(x.rank() == 1 ? kernels::unsqueeze(x, Shape{0}) : x,
                           kernels::reshape(indices, {indices.size()}), -1);
}

OpKernel prepareBinarizer(Attributes& attributes) {
    return [threshold = attributes.getFloat("threshold", 0)](OpContext& context) {
        const Tensor x = context.getInput(0);
        return kernels::cast(kernels::mapFloatPredicate(kernels::cast(x, ElementType::Float64),
                                                        [&](double value) { return value > threshold; }),
                             x.type());
    };
}

OpKernel prepareFeatureVectorizer(Attributes& attributes) {
    const auto widths = attributes.require<std::vector<Index>>("inputdimensions");
    return [=](OpContext& context) {
        if (context.getInputCount() != std::ssize(widths))
            fail("inputdimensions is {}, but must have one entry for each of the {} inputs", toString(widths),
                 context.getInputCount());
        std::vector<Tensor> parts;
        for (Index input = 0; input < context.getInputCount(); ++input) {
            const Tensor rows = kernels::cast(ml::readSamples(context, input), float32);
            parts.push_back(kernels::pad(rows, {0, 0}, {0, std::max<Index>(widths[input], 0) - rows.shape()[1]},
                                         kernels::PadMode::Constant, kernels::makeZeroScalar(float32)));
        }
        return kernels::concatenate(parts, 1);
    };
}

OpKernel prepareImputer(Attributes& attributes) {
    const Tensor imputedValues = readTensorAttribute(attributes, {"imputed_value_floats", "imputed_value_int64s"});
    if (!imputedValues) fail("imputed_value_floats and imputed_value_int64s are both missing or empty");
    const float missingFloat = attributes.getFloat("replaced_value_float", 0);
    const Index missingInteger = attributes.getInt("replaced_value_int64", 0);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Tensor isMissing =
            isFloat(x.type()) ? kernels::mapFloatPredicate(x,
                                                           [&](double value) {
                                                               return std::isnan(missingFloat) ? std::isnan(value)
                                                                                               : value == missingFloat;
                                                           })
                              : kernels::compare(Comparison::Equal, kernels::cast(x, ElementType::Int64),
                                                 Tensor::scalar(missingInteger));
        return kernels::where(isMissing, kernels::cast(imputedValues, x.type()).broadcastTo(x.shape()), x);
    };
}

OpKernel prepareNormalizer(Attributes& attributes) {
    enum class Norm : std::uint8_t { Max, L1, L2 };
    return [norm = attributes.getEnum<Norm>("norm", {"MAX", "L1", "L2"})](OpContext& context) {
        const Tensor rows = ml::readSamples(context);
        const Tensor terms =
            norm == Norm::Max ? rows
                              : kernels::unary(norm == Norm::L1 ? kernels::Unary::Abs : kernels::Unary::Square, rows);
        const Tensor totals =
            kernels::reduce(norm == Norm::Max ? kernels::Reduction::Max : kernels::Reduction::Sum, terms, {1});
        const Tensor divisors = kernels::mapAsDouble(totals, [&](double total) {
            if (total == 0) return 1.0;
            return norm == Norm::L2 ? std::sqrt(total) : total;
        });
        return kernels::reshape(kernels::cast(rows / divisors, float32), context.getInputShape(0));
    };
}

OpKernel prepareScaler(Attributes& attributes) {
    const Tensor offsets = ml::readFloat64Attribute(attributes, {"offset"});
    const Tensor scales = ml::readFloat64Attribute(attributes, {"scale"});
    return [=](OpContext& context) {
        Tensor rows = ml::readSamples(context);
        if (offsets.size() > 0) rows = rows - offsets.broadcastTo(rows.shape());
        if (scales.size() > 0) rows = rows * scales.broadcastTo(rows.shape());
        return kernels::reshape(kernels::cast(rows, float32), context.getInputShape(0));
    };
}

}  // namespace

OperatorDefs getMlFeatureOperators() {
    return {
        {"ai.onnx.ml.ArrayFeatureExtractor", 1, 2, Category::Other, AcceptsStrides,
         prepareFunction<computeArrayFeatureExtractor>},
        {"ai.onnx.ml.Binarizer", 1, 1, Category::Other, AcceptsStrides, prepareBinarizer},
        {"ai.onnx.ml.CastMap", 1, 1, Category::Other, AcceptsStrides, prepareCastMap},
        {"ai.onnx.ml.CategoryMapper", 1, 1, Category::Other, AcceptsStrides, prepareCategoryMapper},
        {"ai.onnx.ml.DictVectorizer", 1, 1, Category::Other, AcceptsStrides, prepareDictVectorizer},
        {"ai.onnx.ml.FeatureVectorizer", 1, unlimitedCount, Category::Other, AcceptsStrides, prepareFeatureVectorizer},
        {"ai.onnx.ml.Imputer", 1, 1, Category::Other, AcceptsStrides, prepareImputer},
        {"ai.onnx.ml.LabelEncoder", 1, 1, Category::Other, AcceptsStrides, prepareLabelEncoder},
        {"ai.onnx.ml.Normalizer", 1, 1, Category::Other, AcceptsStrides, prepareNormalizer},
        {"ai.onnx.ml.OneHotEncoder", 1, 1, Category::Other, AcceptsStrides, prepareOneHotEncoder},
        {"ai.onnx.ml.Scaler", 1, 1, Category::Other, AcceptsStrides, prepareScaler},
        {"ai.onnx.ml.ZipMap", 1, 1, Category::Other, AcceptsStrides, prepareZipMap},
    };
}

}  // namespace opscope::ops
