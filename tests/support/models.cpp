#include "tests/support/models.h"

#include <fstream>

#include "core/io/source_file.h"
#include "core/load/model_loader.h"
#include "core/onnx/writer.h"
#include "tests/support/checks.h"

namespace opscope::test {

PlanPtr openModel(const std::filesystem::path& path, const std::filesystem::path& weightsPath, bool allowsNewerOpset) {
    return std::make_shared<const Plan>(loadModel(path, weightsPath, allowsNewerOpset));
}

PlanPtr buildPlan(Builder& model) {
    return std::make_shared<const Plan>(model.finish());
}

ValueId getValueId(const Model& model, std::string_view name) {
    const auto iterator = std::ranges::find(model.values, name, &Value::name);
    if (iterator == model.values.end()) fail("no value is named {}", name);
    return static_cast<ValueId>(iterator - model.values.begin());
}

NodeId getNodeId(const Model& model, std::string_view name) {
    return model.values[getValueId(model, name)].producer;
}

std::vector<RuntimeValue> computeOutputs(const PlanPtr& plan, const std::vector<RuntimeValue>& inputs) {
    const std::vector<ValueId> requiredInputs = plan->getModel().getRequiredInputs();
    Feeds feeds;
    for (std::size_t index = 0; index < inputs.size(); ++index) feeds[requiredInputs.at(index)] = inputs[index];
    const Trace trace = runPlan(plan, feeds, {.keepsAllValues = !plan->isFused()});
    trace.requireSuccess();
    std::vector<RuntimeValue> outputs;
    for (const ValueId output : plan->getModel().getMainGraph().outputs) outputs.push_back(trace.getValue(output));
    return outputs;
}

std::vector<std::string> getDiagnosticMessages(const Plan& plan) {
    std::vector<std::string> messages;
    for (const Diagnostic& diagnostic : plan.getDiagnostics())
        messages.push_back(plan.getModel().formatDiagnostic(diagnostic));
    return messages;
}

std::vector<RuntimeValue> runNode(std::string_view op, const std::vector<RuntimeValue>& inputs, int outputCount,
                                  const std::vector<AttributeArgument>& attributes, int opset) {
    const std::size_t dotPosition = op.rfind('.');
    Builder model(dotPosition == std::string_view::npos ? opset : Builder::defaultOpset);
    if (dotPosition != std::string_view::npos) model.import(std::string(op.substr(0, dotPosition)), opset);
    std::vector<Symbol> symbols;
    std::vector<RuntimeValue> providedInputs;
    for (const RuntimeValue& input : inputs) {
        symbols.push_back(input ? model.input(formatText("input_{}", symbols.size())) : Symbol{});
        if (input) providedInputs.push_back(input);
    }
    const std::vector<Symbol> outputs = model.node(op, symbols, outputCount, attributes);
    outputs.front().named("node");
    for (const Symbol output : outputs) model.output(output);
    return computeOutputs(buildPlan(model), providedInputs);
}

Tensor runOp(std::string_view op, const std::vector<RuntimeValue>& inputs,
             const std::vector<AttributeArgument>& attributes, int opset) {
    return runNode(op, inputs, 1, attributes, opset).front().tensor();
}

Symbol addDoublingLoop(Builder& model, Symbol tripCount, Symbol initialValue) {
    const Subgraph body = model.body([&] {
        model.input("iteration");
        const Symbol condition = model.input("goes_on");
        const Symbol carried = model.input("carried");
        model.output(condition);
        model.output("doubled", carried + carried);
    });
    return model("Loop", {tripCount, {}, initialValue}, {{"body", body}}).named("loop");
}

Symbol addResidualBlocks(Builder& model, int blockCount) {
    Symbol x = model.input("x", float32, {"batch", 4});
    const Symbol mask = model.input("mask", float32, {1});
    const Tensor weight = Random(0).makeTensor({4, 4});
    for (int block = 0; block < blockCount; ++block) {
        const auto setScopedName = [&](Symbol value, const char* name) {
            return value.named(formatText("/net/blocks.{}/{}", block, name));
        };
        const Symbol scores = setScopedName(
            setScopedName(model("MatMul", {x, model.constant(weight)}), "attention/scores") + mask, "attention/masked");
        x = setScopedName(x + setScopedName(model("Softmax", {scores}, {{"axis", 1}}), "attention/weights"), "sum");
        const Symbol hidden = setScopedName(
            model("Relu", {setScopedName(model("MatMul", {x, model.constant(weight)}), "mlp/up")}), "mlp/act");
        x = setScopedName(
            x + setScopedName(model("Reshape", {hidden, setScopedName(model("Shape", {x}), "mlp/shape")}), "mlp/back"),
            "out");
    }
    return x;
}

std::filesystem::path TemporaryDirectory::writeFile(std::string_view name, std::string_view contents) const {
    std::filesystem::create_directories((*this / name).parent_path());
    std::ofstream(*this / name, std::ios::binary) << contents;
    return *this / name;
}

std::filesystem::path TemporaryDirectory::saveModel(Builder& model, std::string_view name) const {
    saveOnnx(model.finish(), writeFile(name, ""));
    return *this / name;
}

std::string readFileContents(const std::filesystem::path& path) {
    return SourceFile(path).readAll();
}

}  // namespace opscope::test
