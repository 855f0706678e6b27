#include "core/export/model_export.h"
#include "core/onnx/writer.h"
#include "core/weights/tensor_files.h"
#include "core/weights/weight_record.h"
#include "core/weights/weights_writer.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/stored_bytes.h"
#include "tests/support/models.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace fs = std::filesystem;
namespace {

const auto weightsFileNames = std::to_array({"w.mpk", "w.MPK.gz", "w.json", "w.safetensors", "w.npz"});

NamedWeight makeNamedWeight(std::string name, const Tensor& tensor) {
    return {std::move(name), std::make_shared<Weight>(tensor)};
}

/// Returns a tensor of random bit patterns other than NaN, whose payload some formats do not preserve.
Tensor makeRandomBitsTensor(Random& random, ElementType type, const Shape& shape) {
    while (true) {
        std::string bytes(countStoredBytes(type, shape.getElementCount()), '\0');
        for (char& byte : bytes) byte = static_cast<char>(random.nextInt(0, 255));
        Tensor tensor = fromStoredBytes(type, shape, std::as_bytes(std::span(bytes)));
        const std::vector<double> values = kernels::toDoubles(isComplex(type) ? kernels::splitComplex(tensor) : tensor);
        if (std::ranges::none_of(values, [](double value) { return std::isnan(value); })) return tensor;
    }
}

fs::path saveLinearModel(const TemporaryDirectory& directory, const std::vector<float>& weights) {
    Builder model;
    const Symbol scaled = model.input("x", float32, {2}) * model.constant<float>({2}, weights).named("w");
    model.output("y", scaled + model("Constant", {}, {{"value", makeFloats({2}, {weights[1], 0})}}).named("b"));
    return directory.saveModel(model);
}

Tensor runOnOnes(const PlanPtr& plan) {
    return computeOutputs(plan, {makeFloats({2}, {1, 1})})[0].tensor();
}

}  // namespace

class WeightsFileTest : public QObject {
    Q_OBJECT

private slots:
    void everyTypeRoundTripsExactly() {
        const TemporaryDirectory directory;
        Random random(1);
        for (int round = 0; round < 6; ++round) {
            for (const char* name : weightsFileNames) {
                std::vector<NamedWeight> weights;
                for (Index code = 1; toElementType(code) != ElementType::Undefined; ++code) {
                    const ElementType type = toElementType(code);
                    if (type == ElementType::String || (type == ElementType::Complex128 && name == weightsFileNames[3]))
                        continue;
                    const Shape shape = round == 0 ? Shape{0, 2} : random.makeShape(random.nextInt(0, 3), 3);
                    weights.push_back(makeNamedWeight(formatText("层/\"{}\"", getTypeName(type)),
                                                      makeRandomBitsTensor(random, type, shape)));
                }
                // 7.038531e-26 is the only float whose shortest decimal form, parsed as a double, rounds to an adjacent
                // float.
                weights.push_back(
                    makeNamedWeight("edges", makeFloats({4}, {7.038531e-26F, -0.F, INFINITY, -INFINITY})));
                saveWeights(weights, directory / name);
                const WeightRecord weightsFile(directory / name);
                QCOMPARE(weightsFile.getNames().size(), weights.size());
                for (const auto& [key, weight] : weights)
                    QVERIFY2(toStoredBytes(kernels::toContiguous(weightsFile.tensor(
                                 key, weight->getType(), weight->getShape()))) == toStoredBytes(weight->getTensor()),
                             (name + key).c_str());
            }
        }
    }

    void versionOneFilesLoad() {
        const TemporaryDirectory directory;
        using namespace std::string_literals;
        const std::string json = R"({"format": "opscope-weights", "version": 1, "tensors": {
            "s": {"type": "string", "shape": [1], "data": ["NaN"]},
            "w": {"data": [1.5, "NaN"], "shape": [1, 2], "type": "float16"}}})";
        const std::string messagePack =
            "\x83\xa6"
            "format\xafopscope-weights\xa7version\x01\xa7tensors\x82"
            "\xa1s\x83\xa4type\xa6string\xa5shape\x91\x01\xa4"
            "data\x91\xa3NaN"
            "\xa1w\x83\xa4type\xa7"
            "float16\xa5shape\x92\x01\x02\xa4"
            "data\xc4\x04\x00\x3e\x00\x7e"s;
        for (const std::string& bytes : {json, messagePack}) {
            const WeightRecord weightsFile(directory.writeFile("record", bytes));
            VERIFY_NO_ERROR(compareTensors(weightsFile.tensor("w", float32, {1, 2}), makeFloats({1, 2}, {1.5, NAN})));
            QCOMPARE(weightsFile.tensor("s", ElementType::String, {1}).data<InternedString>()->getView(), "NaN");
        }
        const fs::path newerPath = directory.writeFile("newer", R"({"format": "opscope-weights", "version": 2})");
        COMPARE_ERROR(readTensorFile(newerPath),
                      "cannot read \"" + newerPath.string() + "\": format version 2 requires a newer Opscope");
    }

    void aWeightsFileReplacesTheModelWeights() {
        const TemporaryDirectory directory;
        for (const char* name : weightsFileNames) {
            for (const bool isHalf : {false, true}) {
                exportModel(openModel(saveLinearModel(directory, {0.1F, 65519})),
                            {.path = directory / name, .convertsToFloat16 = isHalf});
                VERIFY_NO_ERROR(
                    compareTensors(runOnOnes(openModel(saveLinearModel(directory, {0, 0}), directory / name)),
                                   isHalf ? makeFloats({2}, {65504 + 0.0999755859375F, 65504})
                                          : makeFloats({2}, {65519 + 0.1F, 65519})));
            }
        }
    }

    void halfPrecisionExportRejectsOverflow() {
        const TemporaryDirectory directory;
        for (const char* name : {"w.mpk", "w.mpk.gz", "w.json", "w.safetensors", "w.npz", "w.cpp"}) {
            COMPARE_ERROR(exportModel(openModel(saveLinearModel(directory, {-65520, INFINITY})),
                                      {.path = directory / name, .convertsToFloat16 = true}),
                          "the tensor \"w\" contains -65520, which overflows fp16's largest value, 65504; export it at "
                          "full precision");
            QCOMPARE(std::distance(fs::directory_iterator(directory.getPath()), {}), 1);
        }
    }

    void aWeightsFileOfAnotherModelIsRejected() {
        const TemporaryDirectory directory;
        const fs::path model = saveLinearModel(directory, {1, 2});
        const std::string errorPrefix = "the weights file \"" + (directory / "w.npz").string() + "\" ";
        const auto openWithWeights = [&](const std::vector<NamedWeight>& weights) {
            saveWeights(weights, directory / "w.npz");
            openModel(model, directory / "w.npz");
        };
        const Tensor pair = makeFloats({2}, {1, 2});
        COMPARE_ERROR(openWithWeights({makeNamedWeight("b", pair)}), errorPrefix + "lacks the weight \"w\"");
        COMPARE_ERROR(openWithWeights({makeNamedWeight("w", pair), makeNamedWeight("v", pair)}),
                      errorPrefix + "contains \"v\", which is not a weight of this model");
        COMPARE_ERROR(openWithWeights({makeNamedWeight("w", makeFloats({1, 2}, {1, 2}))}),
                      errorPrefix + "has \"w\" as float32[1,2], which is incompatible with the model's float32[2]");
    }

    void aWeightsFileSuppliesAPaddleGraph() {
        const TemporaryDirectory directory;
        PirBuilder builder;
        // Lowering constant-folds this multiplication when the model is opened.
        const int doubled =
            builder.addOp("scale", {builder.addParameter("w", {2}), builder.addScalar(2)}, {{"bias", 0}});
        builder.addOutput("y", builder.addOp("add", {builder.addInput("x", float32, {2}), doubled}));
        directory.writeFile("whole/m.pdiparams", encodePaddleWeight(makeFloats({2}, {3, 4})));
        exportModel(openModel(directory.writeFile("whole/m.json", builder.serialize())), {.path = directory / "w.mpk"});
        directory.writeFile("other/m.pdiparams", encodePaddleWeight(makeFloats({2}, {0, 0})));
        for (const char* graph : {"bare/m.json", "other/m.json"})
            VERIFY_NO_ERROR(compareTensors(
                runOnOnes(openModel(directory.writeFile(graph, builder.serialize()), directory / "w.mpk")),
                makeFloats({2}, {7, 9})));
    }

    void largeWeightsAreSavedAsExternalData() {
        const TemporaryDirectory directory;
        const Tensor first = Random(1).makeTensor({300, 2});
        const Tensor second = Random(2).makeTensor({300, 2});
        Builder model;
        model.output(
            "y", model.input("x", float32, {2}) * model.constant(first) - model("Constant", {}, {{"value", second}}));
        const PlanPtr plan = buildPlan(model);
        QCOMPARE(saveOnnx(plan->getModel(), directory / "m.onnx", 4799),
                 (std::vector{directory / "m.onnx", directory / "m.onnx.data"}));
        QCOMPARE(fs::file_size(directory / "m.onnx.data"), 4096 + 2400);
        const PlanPtr loadedPlan = openModel(directory / "m.onnx");
        VERIFY_NO_ERROR(compareTensors(runOnOnes(loadedPlan), runOnOnes(plan)));
        fs::rename(directory / "m.onnx", directory / "renamed.onnx");
        COMPARE_ERROR(saveOnnx(openModel(directory / "renamed.onnx")->getModel(), directory / "m.onnx", 0),
                      "\"" + (directory / "m.onnx.data").string() +
                          "\" is one of this command's inputs; choose another output file");
    }
};

OPSCOPE_SUITE(WeightsFileTest)
#include "weights_file_test.moc"
