// The operator versions that libonnx 1.22 lacks, each defined as a delta from the previous version. If libonnx has a
// version, its schema takes precedence.

#include "core/onnx/schema_revisions.h"

#include <map>
#include <set>

#include <absl/strings/str_split.h>
#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include "core/support/unicode.h"

namespace opscope {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;

struct TypeRevision {
    std::string parameter;
    /// Element types, separated by spaces.
    std::string_view added;
    std::string_view removed;
};

struct SchemaRevision {
    std::string op;
    int version;
    std::string description;
    std::vector<TypeRevision> types;
    std::vector<OpSchema::Attribute> attributes;
    /// Each replaces the parameter of the same name, or else is appended.
    std::vector<OpSchema::FormalParameter> inputs;
    std::vector<OpSchema::FormalParameter> outputs;
};

template <typename T>
OpSchema::Attribute makeDefaultedAttribute(const std::string& name, T defaultValue, std::string description) {
    return {name, std::move(description), onnx::MakeAttribute(name, std::move(defaultValue))};
}

OpSchema::FormalParameter makeParameter(std::string name, std::string type, const std::string& description,
                                        OpSchema::FormalParameterOption option = OpSchema::Single) {
    return OpSchema::FormalParameter(std::move(name), description, std::move(type), option);
}

std::vector<SchemaRevision> listChangedOperators() {
    constexpr std::string_view narrowTypes =
        "bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz float8e8m0 float4e2m1 int4 uint4 int2 uint2";
    const TypeRevision noWideIntegers{"T", "", "int32 int64 uint32 uint64"};
    const TypeRevision indexTypes{"Tind", "int32 int64"};
    const OpSchema::FormalParameter indices = makeParameter("indices", "Tind", "Tensor of rank q >= 1.");
    const std::string float6 = "float6e2m3 and float6e3m2 are supported too.";
    const std::string mean =
        "The reduction \"mean\" averages an element's old value and all its updates. Integers round down.";
    return {
        {"Attention",
         25,
         "A query at position p attends only the keys from p - left_window_size to p + right_window_size.",
         {},
         {makeDefaultedAttribute<std::int64_t>("left_window_size", -1, "-1, the default, is unbounded."),
          makeDefaultedAttribute<std::int64_t>("right_window_size", -1, "-1, the default, is unbounded.")}},
        {"BitShift",
         28,
         "A right shift of a signed type is arithmetic. A negative or too large count shifts out every bit.",
         {{"T", "int8 int16 int32 int64"}}},
        {"Cast", 28, float6},
        {"CausalConvWithState",
         29,
         "The state holds the last (k - 1) * dilation samples.",
         {},
         {makeDefaultedAttribute<std::int64_t>("dilation", 1,
                                               "The distance between the kernel's taps. The default is 1.")}},
        {"Celu", 28, "", {{"T", "float16 bfloat16 double"}}},
        {"Compress", 28, "", {{"T", "bfloat16"}}},
        {"DequantizeLinear", 28, float6},
        {"Einsum", 28, "", {{"T", "bfloat16"}}},
        {"GatherND", 29, "", {indexTypes}, {}, {indices}},
        {"Gemm", 29, "A may have any rank from 1. transA swaps its last two axes, and Y keeps its leading axes."},
        {"HammingWindow",
         29,
         "The window is alpha - beta * cos(2 * pi * n / period).",
         {},
         {makeDefaultedAttribute("alpha", 0.54F, "The default is 0.54. Earlier opsets use 25/46."),
          makeDefaultedAttribute("beta", 0.46F, "The default is 0.46. Earlier opsets use 21/46.")}},
        {"LinearAttention",
         29,
         "Values, states and the output may have more heads than queries and keys.",
         {},
         {makeDefaultedAttribute<std::int64_t>("v_num_heads", 0,
                                               "A multiple of kv_num_heads. 0, the default, means kv_num_heads.")},
         {},
         {makeParameter("states", "S", "The state after each token: (B, T, H_v, d_k, d_v).", OpSchema::Optional)}},
        {"MeanVarianceNormalization",
         29,
         "Empty axes select every axis.",
         {},
         {makeDefaultedAttribute("epsilon", 1e-9F, "Added to the standard deviation. The default is 1e-9.")}},
        {"Mod", 28, "Floats may have fmod=0 too, which gives the result the sign of B."},
        {"OneHot", 28, "", {{"T3", "bfloat16"}}},
        {"Optional", 28, float6, {{"V", narrowTypes}, {"O", narrowTypes}}},
        {"OptionalGetElement", 28, float6, {{"V", narrowTypes}, {"O", narrowTypes}}},
        {"OptionalHasElement", 28, float6, {{"O", narrowTypes}}},
        {"QuantizeLinear", 28, float6},
        {"ReduceLogSum", 28, "", {noWideIntegers}},
        {"ReduceLogSumExp", 28, "", {noWideIntegers}},
        {"ReverseSequence", 28, "", {{"T", "bfloat16"}}},
        {"ScatterElements", 29, mean},
        {"ScatterND", 29, mean, {indexTypes}, {}, {indices}},
        {"SpaceToDepth",
         28,
         "",
         {},
         {makeDefaultedAttribute<std::string>("mode", "DCR", "DCR, the default, or CRD, as in DepthToSpace.")}},
        {"Unique", 28, "", {{"T", "bfloat16"}}},
    };
}

std::vector<SchemaRevision> listAddedOperators() {
    const TypeRevision floats{"T", "float16 bfloat16 float double"};
    const std::vector<TypeRevision> packingTypes{{"T", "uint8"}, {"TStorage", "uint8 uint32"}};
    const std::vector elementwiseInput{makeParameter("input", "T", "Any shape.")};
    const std::vector elementwiseOutput{makeParameter("output", "T", "The same shape as the input.")};
    const std::vector gateInputs{makeParameter("A", "T", "The gate."), makeParameter("B", "T", "The same shape as A.")};
    const std::vector gateOutput{makeParameter("Y", "T", "The same shape as A.")};
    const std::vector<OpSchema::Attribute> unpackAttributes{
        makeDefaultedAttribute<std::int64_t>("axis", -1, "The axis of the codes. The default is the last."),
        {"bits", "The width of a code, from 1 to 8. It excludes radix and group_size.", AttributeProto::INT, false},
        {"radix", "The number of distinct codes, from 2 to 256.", AttributeProto::INT, false},
        {"group_size", "How many codes are the digits of one packed number.", AttributeProto::INT, false}};
    std::vector packAttributes = unpackAttributes;
    packAttributes.push_back(makeDefaultedAttribute<std::int64_t>("output_type", onnx::TensorProto::UINT8,
                                                                  "UINT8, the default, or UINT32."));
    return {
        {"DequantizePacked",
         29,
         "Decodes a tensor from one of the block quantization formats of GGUF.",
         {floats},
         {{"format", "As in \"gguf:q4_0\".", AttributeProto::STRING, true},
          {"shape", "The output's shape. Its last dimension is a multiple of the block size.", AttributeProto::INTS,
           true},
          makeDefaultedAttribute<std::int64_t>("output_dtype", onnx::TensorProto::FLOAT, "The default is FLOAT.")},
         {makeParameter("x", "tensor(uint8)", "The bytes of consecutive blocks.")},
         {makeParameter("y", "T", "The decoded tensor.")}},
        {"Expm1", 29, "exp(x) - 1, accurate near 0.", {floats}, {}, elementwiseInput, elementwiseOutput},
        {"GeGLU",
         29,
         "Y = Gelu(A) * B",
         {floats},
         {makeDefaultedAttribute<std::string>("approximate", "none", "As in Gelu.")},
         gateInputs,
         gateOutput},
        {"GroupedMatMul",
         29,
         "`output[m, s] = input[m] @ weights[g] + bias[g]`, where `g = group_indices[m, s]`.",
         {floats, {"Tind", "int32 int64"}},
         {makeDefaultedAttribute<std::int64_t>("transB", 0, "Whether the weights are [G, N, K].")},
         {makeParameter("input", "T", "[M, K]"), makeParameter("weights", "T", "[G, K, N]"),
          makeParameter("group_indices", "Tind", "[M, S], each from 0 to G - 1."),
          makeParameter("bias", "T", "[G, N]", OpSchema::Optional)},
         {makeParameter("output", "T", "[M, S, N]")}},
        {"Log1p", 29, "ln(1 + x), accurate near 0.", {floats}, {}, elementwiseInput, elementwiseOutput},
        {"LogCumSumExp",
         29,
         "The logarithm of the inclusive cumulative sum of exp(X).",
         {floats},
         {makeDefaultedAttribute<std::int64_t>("axis", 0, "The axis of the sum. The default is 0.")},
         {makeParameter("X", "T", "Rank 1 or more.")},
         {makeParameter("Y", "T", "The same shape as X.")}},
        {"Pack",
         29,
         "Packs each row of codes into words, least significant bit first.",
         packingTypes,
         packAttributes,
         {makeParameter("X", "T", "The codes.")},
         {makeParameter("Y", "TStorage", "The words.")}},
        {"SwiGLU",
         28,
         "Y = A * Sigmoid(alpha * A) * B",
         {floats},
         {makeDefaultedAttribute("alpha", 1.F, "As in Swish. The default is 1.")},
         gateInputs,
         gateOutput},
        {"Unpack",
         29,
         "The inverse of Pack.",
         packingTypes,
         unpackAttributes,
         {makeParameter("X", "TStorage", "The words."),
          makeParameter("count", "tensor(int64)", "The number of codes in a row.")},
         {makeParameter("Y", "T", "The codes.")}},
    };
}

void applyTypeRevision(const TypeRevision& revision, std::set<std::string>& allowed) {
    // An element type is added to or removed from every container type, such as "seq(tensor(float))".
    std::set<std::string> prefixes;
    for (const std::string& type : allowed) prefixes.insert(type.substr(0, type.rfind('(') + 1));
    if (prefixes.empty()) prefixes.insert("tensor(");
    for (const std::string& prefix : prefixes) {
        const auto wrapElementType = [&](std::string_view element) {
            return prefix + std::string(element) + std::string(std::ranges::count(prefix, '('), ')');
        };
        for (const std::string_view element : absl::StrSplit(revision.added, ' ', absl::SkipEmpty()))
            allowed.insert(wrapElementType(element));
        for (const std::string_view element : absl::StrSplit(revision.removed, ' ', absl::SkipEmpty()))
            allowed.erase(wrapElementType(element));
    }
}

std::vector<OpSchema::FormalParameter> mergeParameters(std::vector<OpSchema::FormalParameter> parameters,
                                                       const std::vector<OpSchema::FormalParameter>& revised) {
    for (const OpSchema::FormalParameter& parameter : revised) {
        const auto existing = std::ranges::find(parameters, parameter.GetName(), &OpSchema::FormalParameter::GetName);
        if (existing == parameters.end())
            parameters.push_back(parameter);
        else
            *existing = parameter;
    }
    return parameters;
}

OpSchema buildSchema(const SchemaRevision& revision) {
    const OpSchema emptySchema;
    const OpSchema* registered = onnx::OpSchemaRegistry::Schema(revision.op, revision.version - 1);
    const OpSchema& previous = registered ? *registered : emptySchema;
    OpSchema schema;
    schema.SetName(revision.op).SetDomain("").SinceVersion(revision.version);
    std::string description = revision.description;
    if (registered && !description.empty())
        description.insert(0, "\n\n**Since opset " + std::to_string(revision.version) + ":** ");
    schema.SetDoc((previous.doc() ? previous.doc() : "") + description);
    for (const auto& [name, attribute] : previous.attributes()) schema.Attr(attribute);
    for (const OpSchema::Attribute& attribute : revision.attributes) schema.Attr(attribute);
    for (int index = 0; const auto& input : mergeParameters(previous.inputs(), revision.inputs))
        schema.Input(index++, input);
    for (int index = 0; const auto& output : mergeParameters(previous.outputs(), revision.outputs))
        schema.Output(index++, output);
    std::map<std::string, std::set<std::string>> allowedTypes;
    for (const auto& constraint : previous.typeConstraintParams())
        allowedTypes[constraint.type_param_str].insert(constraint.allowed_type_strs.begin(),
                                                       constraint.allowed_type_strs.end());
    for (const TypeRevision& types : revision.types) applyTypeRevision(types, allowedTypes[types.parameter]);
    for (const auto& [parameter, types] : allowedTypes)
        schema.TypeConstraint(parameter, std::vector<std::string>(types.begin(), types.end()), "");
    // Where a revision changes the output shapes, core/shapes has a rule that takes precedence.
    if (previous.has_type_and_shape_inference_function())
        schema.TypeAndShapeInferenceFunction(previous.GetTypeAndShapeInferenceFunction());
    schema.Finalize();
    return schema;
}

}  // namespace

const OpSchema* findSchema(const std::string& op, int opset, const std::string& domain) {
    const Utf8Locale locale;  // the first lookup parses the function bodies
    static const auto revisedSchemas = [] {
        std::map<std::string, OpSchema> schemas;
        for (const auto listRevisions : {listChangedOperators, listAddedOperators})
            for (const SchemaRevision& revision : listRevisions()) schemas.emplace(revision.op, buildSchema(revision));
        return schemas;
    }();
    const OpSchema* registered = onnx::OpSchemaRegistry::Schema(op, opset, domain);
    const auto revised = revisedSchemas.find(op);
    if (!domain.empty() || revised == revisedSchemas.end() || revised->second.since_version() > opset)
        return registered;
    return registered && registered->since_version() >= revised->second.since_version() ? registered : &revised->second;
}

}  // namespace opscope
