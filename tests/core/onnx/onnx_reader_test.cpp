#include "core/report/summary.h"
#include "core/shapes/inference.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/support/wire_format.h"

using namespace opscope;
using namespace opscope::test;

namespace fs = std::filesystem;

namespace {

using Messages = std::vector<std::string>;

/// Encodes the model y = -w, where w is a weight of two floats.
std::string encodeNegModel(const std::string& dataFields) {
    return wire::encodeModel(wire::encodeFloatWeight("w", 2, dataFields) + wire::encodeNode("Neg", {"w"}, "y") +
                             wire::encodeOutput("y"));
}

fs::path saveMatMulModel(const TemporaryDirectory& directory, const Tensor& weight) {
    Builder model;
    model.output(
        "y", model("MatMul", {model.input("x", float32, {1, weight.shape()[0]}), model.constant(weight).named("w")}));
    return directory.saveModel(model);
}

}  // namespace

class OnnxReaderTest : public QObject {
    Q_OBJECT

private slots:
    /// onnx.save writes data_location = DEFAULT for a model that was loaded from external data.
    void anExplicitDefaultDataLocationKeepsTheData() {
        const TemporaryDirectory directory;
        const std::string data =
            wire::encodeBytes(9, wire::toRawBytes(std::vector<float>(300, 2))) + wire::encodeInteger(14, 0);
        const std::string graph = wire::encodeFloatWeight("w", 300, data) + wire::encodeNode("ReduceSum", {"w"}, "y") +
                                  wire::encodeOutput("y");
        QCOMPARE(
            getElements(computeOutputs(openModel(directory.writeFile("m.onnx", wire::encodeModel(graph))))[0].tensor()),
            std::vector{600.0});
    }

    void aSavedModelRoundTrips() {
        const TemporaryDirectory directory;
        Builder model(17);
        const Symbol x = model.input("x", float32, {"batch", 3, Dimension()});
        const Symbol y = model("Custom", {x, {}, x},
                               {{"i", 7}, {"f", 0.5}, {"s", "text"}, {"is", {1, 2}}, {"t", makeFloats({2}, {1, 2})}});
        model.output("y", y);
        const PlanPtr plan = openModel(directory.saveModel(model));
        const Model& loadedModel = plan->getModel();
        QCOMPARE(toString(loadedModel.values[loadedModel.getMainGraph().inputs[0]].type), "float32[batch,3,?]");
        QCOMPARE(loadedModel.nodes[0].opset, 17);
        QCOMPARE(loadedModel.nodes[0].inputs[1], noId);
        QCOMPARE(joinText(loadedModel.nodes[0].attributes, "; ",
                          [](const Attribute& attribute) {
                              return attribute.name + "=" + formatAttribute(attribute.value);
                          }),
                 "i=7; f=0.5; s=text; is=1, 2; t=float32[2]");
    }

    void largeWeightsAreLoadedLazily() {
        const TemporaryDirectory directory;
        const Tensor large = Random(1).makeTensor({40, 50});
        Builder model;
        model.output("sum", model.constant(large).named("w") + model("Constant", {}, {{"value", large}}).named("c") +
                                model.constant(0.F).named("small"));
        const PlanPtr plan = openModel(directory.saveModel(model));
        const auto getWeight = [&](const char* name) {
            return plan->getModel().values[getValueId(plan->getModel(), name)].weight;
        };
        QCOMPARE(summarizeModel(*plan).cost.parameterCount, 4001);
        QVERIFY(!getWeight("w")->isLoaded());
        QVERIFY(!getWeight("c")->isLoaded());
        QVERIFY(getWeight("small")->isLoaded());
        VERIFY_NO_ERROR(compareTensors(getWeight("w")->getTensor(), large) +
                        compareTensors(getWeight("c")->readRows(3, 2), large.slice(0, 3, 2)));
    }

    void gatherReadsOnlyTheSelectedEmbeddingRows() {
        const TemporaryDirectory directory;
        const Tensor table = Random(1).makeTensor({500, 4});
        Builder model;
        model.output("y", model("Gather", {model.constant(table).named("table"), model.input("ids")}));
        const PlanPtr plan = openModel(directory.saveModel(model));
        VERIFY_NO_ERROR(
            compareTensors(computeOutputs(plan, {makeIntegers({2}, {7, -1})})[0].tensor(), table.slice(0, 7, 2, 492)));
        QVERIFY(!plan->getModel().values[getValueId(plan->getModel(), "table")].weight->isLoaded());
        COMPARE_ERROR(computeOutputs(plan, {makeIntegers({1}, {500})}),
                      "Gather \"y\": index 500 is out of range for an axis of size 500");
    }

    void floatDataMayBeSplitIntoChunks() {
        const TemporaryDirectory directory;
        const std::vector<float> ones(300, 1);
        const std::string chunk = wire::encodeBytes(4, wire::toRawBytes(ones));
        for (const int chunkCount : {1, 2}) {
            const std::string graph =
                wire::encodeFloatWeight("w", Index{300} * chunkCount, chunkCount == 1 ? chunk : chunk + chunk) +
                wire::encodeNode("ReduceSum", {"w"}, "y") + wire::encodeOutput("y");
            QCOMPARE(
                getElements(
                    computeOutputs(openModel(directory.writeFile("m.onnx", wire::encodeModel(graph))))[0].tensor()),
                std::vector{300.0 * chunkCount});
        }
    }

    void aFileModifiedAfterOpeningIsDetected() {
        const TemporaryDirectory directory;
        const fs::path path = saveMatMulModel(directory, Random(1).makeTensor({40, 50}));
        const PlanPtr plan = openModel(path);
        directory.writeFile("model.onnx", "shorter");
        COMPARE_ERROR(
            computeOutputs(plan, {Random(2).makeTensor({1, 40})}),
            "MatMul \"y\": \"" + path.string() + "\" has changed on disk since it was opened; open the model again");
    }

    void aDeletedFileStillRuns() {
        const TemporaryDirectory directory;
        const Tensor weight = Random(1).makeTensor({40, 50});
        const Tensor x = Random(2).makeTensor({1, 40});
        const PlanPtr plan = openModel(saveMatMulModel(directory, weight));
        fs::remove(directory / "model.onnx");
        for (int repeat = 0; repeat < 3; ++repeat)
            VERIFY_NO_ERROR(compareTensors(computeOutputs(plan, {x})[0].tensor(), runOp("MatMul", {x, weight})));
    }

    void externalDataIsReadAtItsOffset() {
        const TemporaryDirectory directory;
        directory.writeFile("weights/w.bin", "odd" + wire::toRawBytes({1, -2}));
        const PlanPtr plan =
            openModel(directory.writeFile("m.onnx", encodeNegModel(wire::encodeExternalData("weights/w.bin", "3"))));
        VERIFY_NO_ERROR(compareTensors(computeOutputs(plan)[0].tensor(), makeFloats({2}, {-1, 2})));
    }

    void symlinksOfAHubCacheAreFollowed() {
        const TemporaryDirectory directory;
        fs::create_directories(directory / "snapshot");
        fs::create_symlink(directory.writeFile("blobs/1", encodeNegModel(wire::encodeExternalData("m.data"))),
                           directory / "snapshot/m.onnx");
        fs::create_symlink(directory.writeFile("blobs/2", wire::toRawBytes({1, -2})), directory / "snapshot/m.data");
        VERIFY_NO_ERROR(compareTensors(computeOutputs(openModel(directory / "snapshot/m.onnx"))[0].tensor(),
                                       makeFloats({2}, {-1, 2})));
    }

    void invalidExternalDataIsADiagnosticOnItsNode() {
        const TemporaryDirectory directory;
        const std::string outsidePath = directory.writeFile("secret.bin", wire::toRawBytes({1, 2})).string();
        const std::string shortFile = fs::canonical(directory.writeFile("model/short.bin", "1234")).string();
        fs::create_symlink(outsidePath, directory / "model/link.bin");
        const auto formatOutsideError = [](const std::string& location) {
            return "data file \"" + location + "\" is outside the model's directory";
        };
        const std::map<std::string, std::string> reasons{
            {"../secret.bin", formatOutsideError("../secret.bin")},
            {outsidePath, formatOutsideError(outsidePath)},
            {"link.bin", formatOutsideError("link.bin")},
            {"gone.bin", "data file \"gone.bin\" is missing from \"" + (directory / "model").string() + "\""},
            {"short.bin", "the data needs 8 bytes at offset 0 of \"" + shortFile + "\", which has only 4"}};
        for (const auto& [location, reason] : reasons) {
            const PlanPtr plan =
                openModel(directory.writeFile("model/m.onnx", encodeNegModel(wire::encodeExternalData(location))));
            const std::string message = "Neg \"y\": the tensor \"w\" cannot be read: " + reason;
            QCOMPARE(getDiagnosticMessages(*plan), Messages{message});
            COMPARE_ERROR(computeOutputs(plan), message);
        }
    }

    void shapesAreInferredWithoutTheWeights() {
        const TemporaryDirectory directory;
        const PlanPtr plan =
            openModel(directory.writeFile("m.onnx", encodeNegModel(wire::encodeExternalData("gone.bin"))));
        QCOMPARE(toString(inferTypes(plan->getModel())[getValueId(plan->getModel(), "y")]), "float32[2]");
    }

    void unsortedNodesRun() {
        const TemporaryDirectory directory;
        const std::string graph = wire::encodeNode("Abs", {"n"}, "y") + wire::encodeNode("Neg", {"w"}, "n") +
                                  wire::encodeFloatWeight("w", 1, wire::encodeBytes(9, wire::toRawBytes({3}))) +
                                  wire::encodeOutput("y");
        VERIFY_NO_ERROR(compareTensors(
            computeOutputs(openModel(directory.writeFile("m.onnx", wire::encodeModel(graph))))[0].tensor(),
            makeFloats({1}, {3})));
    }

    void invalidGraphsOpenWithDiagnostics() {
        const TemporaryDirectory directory;
        const auto loadDiagnostics = [&](const std::string& graph, Index opset = 21) {
            return getDiagnosticMessages(*openModel(directory.writeFile("m.onnx", wire::encodeModel(graph, opset))));
        };
        const std::string weight = wire::encodeFloatWeight("w", 1, wire::encodeBytes(9, wire::toRawBytes({3})));
        QCOMPARE(
            loadDiagnostics(wire::encodeNode("Abs", {"b"}, "a") + wire::encodeNode("Neg", {"a"}, "b")),
            Messages{"Abs \"a\": the node is part of a cycle: it depends on Neg \"b\", which in turn depends on it"});
        QCOMPARE(loadDiagnostics(wire::encodeNode("Abs", {"ghost"}, "a")),
                 Messages{"Abs \"a\": input \"ghost\" is not an input, a weight or any node's output"});
        QCOMPARE(loadDiagnostics(weight + wire::encodeNode("Abs", {"w"}, "a") + wire::encodeNode("Neg", {"w"}, "a")),
                 Messages{"Neg \"a\": the tensor \"a\" is defined twice"});
        QCOMPARE(
            loadDiagnostics(weight + wire::encodeNode("Frobnicate", {"w"}, "a")),
            Messages{"Frobnicate \"a\": the operator Frobnicate is not supported; `opscope ops` lists those that are"});
        QVERIFY(loadDiagnostics(weight + wire::encodeNode("Abs", {"w"}, "a"), 30)
                    .at(0)
                    .starts_with("the model uses opset 30 of ai.onnx, but Opscope implements only"));
    }

    void filesWithoutAModelAreRejected() {
        const TemporaryDirectory directory;
        const std::string path = (directory / "m.onnx").string();
        const std::string errorPrefix = "\"" + path + "\" is not a readable ONNX model: ";
        COMPARE_ERROR(openModel(path), "cannot open \"" + path + "\": No such file or directory");
        COMPARE_ERROR(openModel(directory.getPath()),
                      "the directory \"" + directory.getPath().string() +
                          "\" contains no .onnx file and no Paddle graph (.json, .pdmodel or __model__)");
        COMPARE_ERROR(
            openModel(directory.writeFile("m.onnx", "")),
            "\"" + path + "\" is empty, probably from a failed download or export. Download or export the file again");
        COMPARE_ERROR(openModel(directory.writeFile("m.onnx", wire::encodeInteger(1, 7))),
                      errorPrefix + "the file contains no graph");
        COMPARE_ERROR(openModel(directory.writeFile("m.onnx", "\x07 and more")),
                      errorPrefix + "the file is not in ONNX's protobuf format (at byte 1)");
        COMPARE_ERROR(openModel(directory.writeFile("m.onnx", wire::encodeModel(std::string(100, 'x')).substr(0, 50))),
                      errorPrefix + "the file is truncated: it has 50 bytes, but its graph alone needs 100");
    }

    void truncatedOrCorruptedFilesDoNotCrash() {
        const TemporaryDirectory directory;
        Builder model;
        const Symbol image = model.input("x", float32, {1, 2, 6, 6});
        const Symbol features = model("Conv", {image, model.constant(Random(1).makeTensor({16, 2, 3, 3}))},
                                      {{"strides", {1, 1}}, {"pads", {1, 1, 1, 1}}});
        const Symbol pooled = model("MaxPool", {features}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}});
        model.output("y", model("Softmax", {model("Reshape", {pooled, model.integers({-1, 4})})}, {{"axis", 1}}));
        const std::string contents = readFileContents(directory.saveModel(model));
        const auto canRun = [&](const std::string& bytes) {
            return captureError([&] {
                       const PlanPtr plan = openModel(directory.writeFile("m.onnx", bytes));
                       summarizeModel(*plan);
                       runPlan(plan, makeInputs(plan->getModel()).feeds).requireSuccess();
                   }) == "no error";
        };
        QVERIFY(canRun(contents));
        int rejectedCount = 0;
        for (std::size_t offset = 0; offset < contents.size(); ++offset) {
            QVERIFY(!canRun(contents.substr(0, offset)));
            for (const char byte : {'\x00', '\x7f', '\xff'})
                rejectedCount += canRun(std::string(contents).replace(offset, 1, 1, byte)) ? 0 : 1;
        }
        QCOMPARE_GT(rejectedCount, 100);
    }
};

OPSCOPE_SUITE(OnnxReaderTest)
#include "onnx_reader_test.moc"
