#include "core/debug/diagnosis.h"
#include "core/export/to_onnx.h"
#include "core/paddle/translator.h"
#include "core/runtime/fused_plan.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "tests/fuzz/targets.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/paddle_files.h"
#include "views/graph/scene.h"
#include "views/painting/text_metrics.h"

namespace opscope::test {
namespace {

void layOutRunAndExport(const PlanPtr& plan) {
    const auto document = std::make_shared<const Document>(plan);
    for (const bool isCollapsed : {true, false})
        const views::Scene scene(document, {{.groupsByModule = isCollapsed, .hidesConstants = isCollapsed}},
                                 views::TextMetrics::getPortable());
    for (const int opset : {minExportOpset, 23}) captureError([&] { toOnnx(*plan, opset); });
    const Feeds feeds = makeInputs(plan->getModel()).feeds;
    const Trace trace = runPlan(plan, feeds, {.iterationBudgetBytes = 1 << 20});
    if (trace.failure) throw Error(describeFailure(trace));
    runPlan(makeFusedPlan(plan), feeds, {.keepsAllValues = false}).requireSuccess();
}

void fuzzOnnxModel(const std::string& bytes) {
    static const TemporaryDirectory tempDir;
    layOutRunAndExport(openModel(tempDir.writeFile("model.onnx", bytes)));
}

/// Returns one small model for each com.microsoft operator that has many constraints between its operands.
std::vector<std::string> makeMicrosoftSeeds() {
    const TemporaryDirectory directory;
    Random random(1);
    std::vector<std::string> seeds;
    const auto addSeed = [&](const std::string& op, const std::vector<Tensor>& operands,
                             const std::vector<AttributeArgument>& attributes, int outputCount = 1) {
        Builder model;
        model.import(op.starts_with("nchwc") ? "com.microsoft.nchwc" : "com.microsoft", 1);
        std::vector<Symbol> inputs{
            model.input("x", ValueType::makeTensorType(operands[0].type(), operands[0].shape()))};
        for (const Tensor& operand : std::span(operands).subspan(1))
            inputs.push_back(operand ? model.constant(operand) : Symbol{});
        for (const Symbol output : model.node("com.microsoft." + op, inputs, outputCount, attributes))
            model.output(output);
        seeds.push_back(readFileContents(directory.saveModel(model)));
    };
    const auto makeFloats = [&](const Shape& shape) { return random.makeTensor(shape); };
    const auto makeBytes = [&](const Shape& shape) { return random.makeTensor(shape, ElementType::UInt8); };
    const auto makeInt32 = [](const Shape& shape, double value) {
        return kernels::makeCopy(kernels::makeScalar(ElementType::Int32, value), shape);
    };

    const Tensor token = makeFloats({2, 1, 4});
    const Tensor past = makeFloats({2, 1, 3, 4});
    const Tensor vector = makeFloats({4});
    addSeed("GroupQueryAttention",
            {makeFloats({2, 1, 8}),
             token,
             token,
             past,
             past,
             makeInt32({2}, 3),
             makeInt32({}, 4),
             makeFloats({4, 2}),
             makeFloats({4, 2}),
             makeIntegers({2, 1}, {3, 2}),
             makeFloats({1, 1, 1, 4}),
             makeFloats({2}),
             {},
             {},
             vector,
             vector,
             makeInt32({2}, 1)},
            {{"num_heads", 2},
             {"kv_num_heads", 1},
             {"do_rotary", 1},
             {"local_window_size", 2},
             {"sliding_window_cache", 1},
             {"qk_output", 1}},
            4);
    addSeed("DecoderMaskedMultiHeadAttention",
            {token,
             token,
             token,
             makeInt32({2, 3}, 1),
             {},
             past,
             past,
             makeInt32({1}, 2),
             makeInt32({1}, 2),
             makeInt32({1, 2, 3}, 1),
             makeFloats({12})},
            {{"num_heads", 1}, {"past_present_share_buffer", 1}, {"output_qk", 1}}, 4);

    addSeed("GatherBlockQuantized",
            {makeBytes({3, 16}), makeIntegers({2}, {2, -1}), makeFloats({3, 2}), makeBytes({3, 1})},
            {{"bits", 4}, {"block_size", 16}, {"gather_axis", 0}, {"quantize_axis", 1}});
    addSeed("MatMulBnb4", {token, makeBytes({10}), makeFloats({2})},
            {{"K", 4}, {"N", 5}, {"block_size", 16}, {"quant_type", 1}, {"transB", 1}});
    const Tensor logits = makeFloats({2, 2});
    addSeed(
        "MoE",
        {token, logits, makeFloats({2, 3, 4}), makeFloats({2, 3}), makeFloats({2, 4, 3}), {}, makeFloats({2, 3, 4})},
        {{"k", 2}, {"activation_type", "silu"}, {"use_sparse_mixer", 1}});
    addSeed("QMoE",
            {token,
             logits,
             makeBytes({2, 4, 2}),
             makeFloats({2, 4, 2}),
             makeFloats({2, 4}),
             makeBytes({2, 4, 1}),
             makeFloats({2, 4, 1}),
             {},
             {},
             {},
             {},
             makeBytes({2, 4, 1}),
             {},
             {},
             logits},
            {{"k", 1},
             {"activation_type", "swiglu"},
             {"swiglu_fusion", 1},
             {"expert_weight_bits", 4},
             {"block_size", 2},
             {"quant_type", "int"}});

    const Tensor image = makeFloats({1, 8, 3, 4});
    const AttributeArgument kernel{"kernel_shape", {2, 2}};
    addSeed("SkipGroupNorm", {image, vector, vector, makeFloats({1, 4}), vector}, {{"groups", 2}, {"activation", 1}},
            2);
    addSeed("BiasSplitGelu", {token, vector}, {});
    addSeed("NhwcConv", {image, makeFloats({4, 2, 2, 2}), vector}, {{"group", 2}, kernel});
    addSeed("NhwcMaxPool", {image}, {kernel});
    addSeed("nchwc.ReorderInput", {image}, {{"channels_last", 1}});
    addSeed("nchwc.ReorderOutput", {image}, {{"channels", 5}});
    addSeed("nchwc.Conv", {image, makeFloats({8, 8, 1, 1}), makeFloats({8}), image},
            {{"group", 1}, {"activation", "Relu"}});
    addSeed("nchwc.AveragePool", {image}, {kernel, {"count_include_pad", 1}});
    addSeed("nchwc.Upsample", {image}, {{"scales", {1, 1, 2, 2}}, {"mode", "linear"}});
    return seeds;
}

std::vector<std::string> makeOnnxSeeds() {
    const TemporaryDirectory tempDir;
    Builder convModel;
    const Symbol features = convModel(
        "Conv",
        {convModel.input("x", float32, {"batch", 4, 6, 6}), convModel.constant(Random(1).makeTensor({8, 4, 3, 3}))},
        {{"strides", {1, 1}}, {"pads", {1, 1, 1, 1}}});
    const Symbol pooled = convModel("MaxPool", {convModel("Relu", {features})}, {{"kernel_shape", {2, 2}}});
    convModel.output(
        "y", convModel("Softmax", {convModel("Reshape", {pooled, convModel.integers({-1, 4})})}, {{"axis", 1}}));
    Builder loopModel;
    loopModel.output("y", addDoublingLoop(loopModel, loopModel.constant(Index{3}), loopModel.input("x", float32, {2})));
    Builder blocksModel;
    blocksModel.output("y", addResidualBlocks(blocksModel, 1));
    std::vector<std::string> seeds = makeMicrosoftSeeds();
    for (Builder* model : {&convModel, &loopModel, &blocksModel})
        seeds.push_back(readFileContents(tempDir.saveModel(*model)));
    return seeds;
}

/// Uses synthetic weights, so that a mutated graph still runs. `fileTarget` fuzzes the weights files.
void fuzzPaddleModel(const std::string& bytes) {
    using namespace paddle;
    const Program program = bytes.starts_with('{') ? readPirProgram(bytes) : readLegacyProgram(bytes);
    Weights weights = makeMissingWeights(program, "the weight has a dynamic shape");
    for (auto& [variable, weight] : weights)
        if (program.variables[variable].type.getStaticShape() && isNumberOrBool(weight->getType()))
            weight = std::make_shared<const Weight>(
                kernels::makeCopy(kernels::makeScalar(weight->getType(), 1), weight->getShape()));
    layOutRunAndExport(std::make_shared<const Plan>(translate(program, weights)));
}

std::vector<std::string> makePaddleSeeds() {
    using namespace legacy;
    PirBuilder file;
    const int product = file.addOp("matmul", {file.addInput("x", float32, {-1, 2}), file.addParameter("w", {2, 2})});
    file.addOutput("y",
                   file.addOp("reshape", {file.addOp("softmax", {product}, {{"axis", -1}}), file.addIntArray({-1})}));
    return {file.serialize(), encodeBlock(0, -1,
                                          encodeVariable("x", {-1, 2}) + encodeVariable("w", {2, 2}, true) +
                                              encodeFeed("x", 0) + encodeOp("mul", {"x", "w"}, "product") +
                                              encodeOp("scale", {"product"}, "y", encodeFloatAttribute("scale", 2)) +
                                              encodeFetch("y", 0))};
}

}  // namespace

const FuzzTarget onnxTarget{fuzzOnnxModel, makeOnnxSeeds};
const FuzzTarget paddleTarget{fuzzPaddleModel, makePaddleSeeds};

}  // namespace opscope::test
