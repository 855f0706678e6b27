#include <QProcess>

#include "core/inputs/inputs.h"
#include "core/report/summary.h"
#include "tests/support/models.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

const Tensor linearWeight = makeFloats({2, 2}, {1, 2, 3, 4});
const Tensor linearBias = makeFloats({2}, {10, 20});
/// Weights are stored in name order, and "w_10" sorts before "w_2".
const std::string linearWeightsBytes = encodePaddleWeight(linearBias) + encodePaddleWeight(linearWeight);

std::string encodeLegacyGraph() {
    using namespace legacy;
    return encodeBlock(0, -1,
                       encodeVariable("x", {-1, 2}) + encodeVariable("w_2", {2, 2}, true) +
                           encodeVariable("w_10", {2}, true) + encodeFeed("x", 0) +
                           encodeOp("mul", {"x", "w_2"}, "product") +
                           encodeOp("elementwise_add", {"product", "w_10"}, "y") + encodeFetch("y", 0));
}

std::string encodePirGraph(int version = 4) {
    PirBuilder builder(version);
    const int matMul =
        builder.addOp("matmul", {builder.addInput("x", float32, {-1, 2}), builder.addParameter("w_2", {2, 2})});
    builder.addOutput("y", builder.addOp("add", {matMul, builder.addParameter("w_10", {2})}));
    return builder.serialize();
}

std::string checkLinearModel(const std::filesystem::path& path) {
    return compareTensors(computeOutputs(openModel(path), {makeFloats({1, 2}, {1, -1})})[0].tensor(),
                          makeFloats({1, 2}, {8, 18}));
}

std::string encodeImageGraph(const Shape& shape) {
    PirBuilder builder;
    builder.addOutput("y", builder.addOp("relu", {builder.addInput("x", float32, shape)}));
    return builder.serialize();
}

}  // namespace

class PaddleReaderTest : public QObject {
    Q_OBJECT

private slots:
    void everyLayoutOpensFromEachOfItsFiles_data() {
        QTest::addColumn<std::string>("graphName");
        QTest::addColumn<std::string>("graph");
        QTest::addColumn<std::string>("weightsName");
        const auto addRow = [](const std::string& graphName, const std::string& graph, const std::string& weightsName) {
            QTest::addRow("%s %s", graphName.c_str(), weightsName.c_str()) << graphName << graph << weightsName;
        };
        addRow("inference.pdmodel", encodeLegacyGraph(), "inference.pdiparams");
        addRow("__model__", encodeLegacyGraph(), "__params__");
        addRow("__model__", encodeLegacyGraph(), "params");
        addRow("__model__", encodeLegacyGraph(), "");
        addRow("__model__.json", encodePirGraph(), "");
        for (const int version : {1, 2, 3, 4})
            addRow(formatText("v{}.json", version), encodePirGraph(version), formatText("v{}.pdiparams", version));
        addRow("with a mark.json", "\xef\xbb\xbf" + encodePirGraph(), "with a mark.pdiparams");
    }

    void everyLayoutOpensFromEachOfItsFiles() {
        QFETCH(std::string, graphName);
        QFETCH(std::string, graph);
        QFETCH(std::string, weightsName);
        const TemporaryDirectory directory;
        directory.writeFile("m/data.json", "{}");
        std::vector paths{directory.writeFile("m/" + graphName, graph), directory / "m"};
        if (weightsName.empty()) directory.writeFile("m/w_10", encodePaddleWeight(linearBias));
        paths.push_back(weightsName.empty() ? directory.writeFile("m/w_2", encodePaddleWeight(linearWeight))
                                            : directory.writeFile("m/" + weightsName, linearWeightsBytes));
        for (const char* archive : {"m.tar", "m.tar.gz"}) {
            paths.push_back(directory / archive);
            QCOMPARE(QProcess::execute("tar", {"-C", directory.getPath().c_str(), "-caf", paths.back().c_str(), "m"}),
                     0);
        }
        for (const std::filesystem::path& path : paths) VERIFY_NO_ERROR(checkLinearModel(path));
    }

    void paddleOperatorsAreTheVisibleNodes() {
        const TemporaryDirectory directory;
        directory.writeFile("m.pdiparams", linearWeightsBytes);
        const PlanPtr plan = openModel(directory.writeFile("m.pdmodel", encodeLegacyGraph()));
        const Summary summary = summarizeModel(*plan);
        QCOMPARE(summary.operatorCounts, (decltype(summary.operatorCounts){{"elementwise_add", 1}, {"mul", 1}}));
        QCOMPARE(summary.cost.parameterCount, 6);
        QCOMPARE(summary.cost.flops, 8);
        const Trace trace = runPlan(plan, makeInputs(plan->getModel()).feeds);
        const std::vector<NodeId> executedNodes = getExecutedNodes(plan->getModel(), trace.times);
        QCOMPARE(joinText(executedNodes, ", ", [&](NodeId id) { return plan->getModel().formatNodeLabel(id); }),
                 "mul \"product\", elementwise_add \"y\"");
        QCOMPARE(plan->getModel().nodes[executedNodes[0]].inputRoles, (std::vector<std::string>{"X", "Y"}));
        QCOMPARE(trace.getTotalMilliseconds(),
                 trace.times[executedNodes[0]].milliseconds + trace.times[executedNodes[1]].milliseconds);
    }

    void invalidWeightsGiveOneDiagnostic_data() {
        QTest::addColumn<std::string>("weights");
        QTest::addColumn<std::string>("message");
        const std::string errorPrefix = "the weights file \"m.pdiparams\" ";
        QTest::newRow("missing")
            << std::string()
            << std::string("the weights are missing: \"m.pdiparams\" was not found in the graph file's directory");
        QTest::newRow("truncated") << linearWeightsBytes.substr(0, 60)
                                   << errorPrefix + "is truncated at byte 60, in the middle of a tensor";
        QTest::newRow("trailing bytes")
            << linearWeightsBytes + "abc"
            << errorPrefix +
                   "has 3 extra bytes after the graph's last weight; the two files are from different exports";
        QTest::newRow("swapped") << encodePaddleWeight(linearWeight) + encodePaddleWeight(linearBias)
                                 << errorPrefix +
                                        "contains float32[2,2], but the graph declares \"w_10\" as float32[2]; the two "
                                        "files are from different exports";
        QTest::newRow("text") << std::string(99, 'a') << errorPrefix + "is not in Paddle's weights format";
    }

    void invalidWeightsGiveOneDiagnostic() {
        QFETCH(std::string, weights);
        QFETCH(std::string, message);
        const TemporaryDirectory directory;
        if (!weights.empty()) directory.writeFile("m.pdiparams", weights);
        const PlanPtr plan = openModel(directory.writeFile("m.pdmodel", encodeLegacyGraph()));
        QCOMPARE(getDiagnosticMessages(*plan), std::vector{"mul \"product\": " + message});
    }

    void aWeightIsNeverReadFromOutsideTheModelDirectory() {
        using namespace legacy;
        const TemporaryDirectory directory;
        directory.writeFile("secret", encodePaddleWeight(linearBias));
        const PlanPtr plan = openModel(directory.writeFile(
            "m/__model__", encodeBlock(0, -1,
                                       encodeVariable("../secret", {2}, true) + encodeOp("relu", {"../secret"}, "y") +
                                           encodeFetch("y", 0))));
        QCOMPARE(getDiagnosticMessages(*plan),
                 std::vector<std::string>{"relu \"y\": data file \"../secret\" is outside the model's directory"});
    }

    void unsupportedFilesGiveSpecificErrors() {
        const TemporaryDirectory directory;
        const auto checkOpenError = [](const std::filesystem::path& path, const char* expectedText) {
            const std::string message = captureError([&] { openModel(path); });
            return message.find(expectedText) == std::string::npos ? message : "";
        };
        VERIFY_NO_ERROR(checkOpenError(directory.writeFile("a/best.pdparams", "\x80\x04}"),
                                       "training checkpoint, which contains no model to run. Export"));
        VERIFY_NO_ERROR(checkOpenError(directory / "a", "training checkpoint"));
        VERIFY_NO_ERROR(checkOpenError(directory.writeFile("b/model.nb", "v2.10"), "Paddle Lite model"));
        VERIFY_NO_ERROR(checkOpenError(
            directory.writeFile("c/m.pdmodel", legacy::encodeBlock(0, -1, legacy::encodeOp("relu", {"x"}, "y"))),
            "it is a training program"));
        VERIFY_NO_ERROR(checkOpenError(directory.writeFile("d/m.pdiparams", linearWeightsBytes), "no graph file"));
        VERIFY_NO_ERROR(checkOpenError(directory.writeFile("e/m.pdmodel", encodeLegacyGraph().substr(0, 50)),
                                       "the protobuf data is corrupt or truncated"));
        VERIFY_NO_ERROR(checkOpenError(directory.writeFile("f/m.json", encodePirGraph().substr(0, 150)),
                                       "malformed or truncated at byte 151"));
        VERIFY_NO_ERROR(checkOpenError(
            directory.writeFile("g/m.pdmodel",
                                legacy::encodeBlock(0, -1, legacy::encodeOp("while", legacy::encodeSubBlock(0)))),
            "block 0 belongs to two operators"));
    }

    void aRunStopsAtAnUnknownOperator() {
        using namespace legacy;
        const TemporaryDirectory directory;
        const PlanPtr plan = openModel(directory.writeFile(
            "m.pdmodel", encodeBlock(0, -1,
                                     encodeVariable("x", {2}) + encodeVariable("b", {2}) + encodeFeed("x", 0) +
                                         encodeOp("relu", {"x"}, "a") + encodeOp("Relu", {"a"}, "b") +
                                         encodeOp("abs", {"b"}, "y") + encodeFetch("y", 0))));
        const std::string message =
            "Relu \"b\": the operator Relu is not supported; `opscope ops` lists those that are";
        QCOMPARE(getDiagnosticMessages(*plan), std::vector{message});
        const Trace trace = runPlan(plan, {{plan->getModel().getMainGraph().inputs[0], makeFloats({2}, {-1, 3})}});
        COMPARE_ERROR(trace.requireSuccess(), message);
        VERIFY_NO_ERROR(
            compareTensors(trace.getValue(getValueId(plan->getModel(), "a")).tensor(), makeFloats({2}, {0, 3})));
    }

    void anUnsupportedOperandGivesADiagnostic() {
        using namespace legacy;
        const TemporaryDirectory directory;
        const PlanPtr plan = openModel(
            directory.writeFile("m.pdmodel", encodeBlock(0, -1,
                                                         encodeVariable("x", {2}) + encodeFeed("x", 0) +
                                                             encodeOp("relu", {"x", "x"}, "y") + encodeFetch("y", 0))));
        QCOMPARE(getDiagnosticMessages(*plan), std::vector<std::string>{"relu \"y\": input \"Y\" is not supported"});
    }

    /// The feed operators are stored in reverse order, and the loop reassigns an input and the output.
    void aLegacyLoopRewritesVariablesByName() {
        using namespace legacy;
        const TemporaryDirectory directory;
        const std::string conditionOp = encodeOp("less_than", {"x", "limit"}, "goes");
        const std::string outerBlock =
            encodeVariable("x", {1}) + encodeVariable("limit", {1}) + encodeVariable("y", {1}) +
            encodeVariable("goes", {1}, false, ElementType::Bool) + encodeFeed("limit", 1) + encodeFeed("x", 0) +
            encodeOp("assign", {"x"}, "y") + conditionOp +
            encodeOp("while", encodeInputSlot("Condition", {"goes"}) + encodeSubBlock(1)) + encodeFetch("y", 0);
        const std::string body = encodeOp("scale", {"x"}, "x", encodeFloatAttribute("scale", 2)) +
                                 encodeOp("elementwise_add", {"y", "x"}, "y") + conditionOp;
        const PlanPtr plan =
            openModel(directory.writeFile("m.pdmodel", encodeBlock(0, -1, outerBlock) + encodeBlock(1, 0, body)));
        const Model& model = plan->getModel();
        QCOMPARE(model.values[model.getMainGraph().inputs[0]].name, "x");
        QCOMPARE(model.values[model.getMainGraph().outputs[0]].name, "y");
        VERIFY_NO_ERROR(compareTensors(computeOutputs(plan, {makeFloats({1}, {1}), makeFloats({1}, {5})})[0].tensor(),
                                       makeFloats({1}, {1 + 2 + 4 + 8})));
        VERIFY_NO_ERROR(compareTensors(computeOutputs(plan, {makeFloats({1}, {7}), makeFloats({1}, {5})})[0].tensor(),
                                       makeFloats({1}, {7})));
    }

    void aPirLoopWritesAnOuterArrayInPlace() {
        PirBuilder builder;
        const int x = builder.addInput("x", float32, {2});
        const int array = builder.addOp("create_array", {}, {{"dtype", "float32"}});
        const auto addCondition = [&] {
            return builder.addOp("less_than", {builder.addOp("array_length", {array}), builder.addScalar(3, "int64")});
        };
        builder.addLoop(addCondition(), {x}, [&](const std::vector<int>& state) -> std::vector<int> {
            builder.addOp("array_write_", {array, state[0], builder.addOp("array_length", {array})});
            return {addCondition(), builder.addOp("add", {state[0], x})};
        });
        builder.addOutput("y", builder.addOp("array_to_tensor", {array}, {{"axis", 0}, {"use_stack", true}}));
        builder.addOutput("same", x);
        const TemporaryDirectory directory;
        const PlanPtr plan = openModel(directory.writeFile("m.json", builder.serialize()));
        const std::vector<RuntimeValue> outputs = computeOutputs(plan, {linearBias});
        VERIFY_NO_ERROR(compareTensors(outputs[0].tensor(), makeFloats({3, 2}, {10, 20, 20, 40, 30, 60})));
        VERIFY_NO_ERROR(compareTensors(outputs[1].tensor(), linearBias));
        QCOMPARE(plan->getModel().values[plan->getModel().getMainGraph().outputs[1]].name, "same");
    }

    void anOldVersionGivesScalarsRankOne() {
        using namespace legacy;
        const std::string graph = encodeBlock(0, -1,
                                              encodeVariable("x", {2}) + encodeVariable("y", {1}) + encodeFeed("x", 0) +
                                                  encodeOp("reduce_sum", {"x"}, "y") + encodeFetch("y", 0));
        const TemporaryDirectory directory;
        QCOMPARE(
            computeOutputs(openModel(directory.writeFile("old", graph + encodeVersion(2'003'000))), {linearBias})[0]
                .tensor()
                .shape(),
            Shape{1});
        QCOMPARE(
            computeOutputs(openModel(directory.writeFile("new", graph + encodeVersion(2'006'000))), {linearBias})[0]
                .tensor()
                .shape(),
            Shape{});
    }

    void anImageModelAcceptsNonDefaultSizes() {
        const TemporaryDirectory directory;
        const PlanPtr plan = openModel(directory.writeFile("m.json", encodeImageGraph({-1, 3, 8, 8})));
        const auto getInputShape = [&](const InputRequest& request) {
            return makeInputs(plan->getModel(), request).feeds.begin()->second.tensor().shape();
        };
        QCOMPARE(getInputShape({}), (Shape{1, 3, 8, 8}));
        QCOMPARE(getInputShape({.shapes = {{"x", {2, 3, 5, 7}}}}), (Shape{2, 3, 5, 7}));
        COMPARE_ERROR(getInputShape({.shapes = {{"x", {1, 4, 8, 8}}}}),
                      "the input \"x\" is float32[?,3,8,8], but was given the shape [1,4,8,8]");
    }

    void theYamlGivesSizesPreprocessingAndLabels_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("yaml");
        QTest::addColumn<QString>("preprocessing");
        QTest::addColumn<QString>("labels");
        QTest::addColumn<QString>("shape");
        QTest::newRow("classifier")
            << "inference.yml" << R"(PreProcess:
  transform_ops:
  - ResizeImage: {resize_short: 256}
  - CropImage: {size: 224}
  - NormalizeImage: {scale: 1./255., mean: &m [0.5, 0.4, 0.3], std: *m}
  - ToCHWImage: null
PostProcess: {Topk: {label_list: ['0', no]}})"
            << "cropped to 224x224, center crop 87.5%, RGB in 0..1, mean 0.5 0.4 0.3, std 0.5 0.4 0.3" << "0|no"
            << "[1,3,224,224]";
        QTest::newRow("recognizer")
            << "inference.yml"
            << "PreProcess:\n  transform_ops:\n  - DecodeImage: {img_mode: BGR}\n  - RecResizeImg: {image_shape: [3, "
               "48, 320]}\n"
               "PostProcess:\n  name: CTCLabelDecode\n  character_dict:\n  - \u3000\n  - a\n  - '~'\n"
            << "padded to 48x320, BGR in 0..1, mean 0.5 0.5 0.5, std 0.5 0.5 0.5" << "(blank)|\u3000|a|~| "
            << "[1,3,48,320]";
        QTest::newRow("detector") << "infer_cfg.yml"
                                  << "Preprocess:\r\n- {type: Resize, target_size: [100, 60], keep_ratio: false}\r\n"
                                     "- {type: NormalizeImage, is_scale: false, norm_type: none}\r\n- {type: "
                                     "PadStride, stride: 32}\r\nlabel_list: [text, title]\r\n"
                                  << "stretched to 100x60, size rounded up to a multiple of 32, RGB in 0..255"
                                  << "text|title"
                                  << "[1,3,128,64]";
        QTest::newRow("segmenter")
            << "deploy.yaml"
            << "Deploy:\n  transforms:\n  - {type: Resize, target_size: [64, 32]}\n  - type: Normalize\n"
            << "stretched to 32x64, RGB in 0..1, mean 0.5 0.5 0.5, std 0.5 0.5 0.5" << "" << "[1,3,32,64]";
        QTest::newRow("malformed") << "inference.yml" << "PreProcess: [" << "" << "" << "[1,3,224,224]";
    }

    void theYamlGivesSizesPreprocessingAndLabels() {
        QFETCH(QString, name);
        QFETCH(QString, yaml);
        QFETCH(QString, preprocessing);
        const TemporaryDirectory directory;
        directory.writeFile("m.json", encodeImageGraph({-1, 3, -1, -1}));
        const PlanPtr plan = openModel(directory.writeFile(name.toStdString(), yaml.toStdString()));
        const InferenceConfig& inferenceConfig = plan->getModel().inferenceConfig.get();
        QCOMPARE(inferenceConfig.error.empty(), !preprocessing.isEmpty());
        QCOMPARE(inferenceConfig.image ? inferenceConfig.image->toString() : "", preprocessing.toStdString());
        QTEST(QString::fromStdString(joinText(inferenceConfig.labels, "|", std::identity{})), "labels");
        QTEST(QString::fromStdString(toString(makeInputs(plan->getModel()).feeds.begin()->second.tensor().shape())),
              "shape");
    }
};

OPSCOPE_SUITE(PaddleReaderTest)
#include "paddle_reader_test.moc"
