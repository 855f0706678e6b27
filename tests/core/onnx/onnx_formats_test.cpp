#include <fstream>

#include "core/tensor_io/statistics.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/stored_bytes.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/support/wire_format.h"

using namespace opscope;
using namespace opscope::test;

namespace {

const std::string modelHeader = "<ir_version: 10, opset_import: [\"\" : 21, \"local\" : 1]>\n";
const std::string functionHeader = "<domain: \"local\", opset_import: [\"\" : 21, \"local\" : 1]>\n";

std::string formatVectorElements(const Tensor& vector) {
    std::string text = describe(vector);
    for (Index index = 0; index < vector.size(); ++index) text += " " + formatElement(vector, index);
    return text;
}

}  // namespace

class OnnxFormatsTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory directory_;

    PlanPtr openTextModel(const std::string& text) { return openModel(directory_.writeFile("model.onnxtxt", text)); }
    std::vector<double> runTextModel(const std::string& text, const Tensor& x) {
        return getElements(computeOutputs(openTextModel(text), {x})[0].tensor());
    }

private slots:
    void everyTypeRoundTripsInBinaryAndTextFormat() {
        std::vector<Tensor> tensors{Tensor::vector(std::vector{InternedString("naïve \"x\"\n"), InternedString()})};
        const std::string bytes = wire::toRawBytes({0.1F, -3e38F, 1e-42F, NAN, 1, 2, 3, 4, 5, 6, 7, 8});
        for (Index code = 1; toElementType(code) != ElementType::Undefined; ++code)
            if (const ElementType type = toElementType(code); type != ElementType::String)
                tensors.push_back(
                    fromStoredBytes(type, {3}, std::as_bytes(std::span(bytes)).first(countStoredBytes(type, 3))));
        QCOMPARE(tensors.size(), 28);
        for (const char* name : {"model.onnx", "model.onnxtxt"}) {
            Builder model;
            for (const Tensor& tensor : tensors) model.output(model("Concat", {model.constant(tensor)}, {{"axis", 0}}));
            const std::vector<RuntimeValue> outputs = computeOutputs(openModel(directory_.saveModel(model, name)));
            for (std::size_t index = 0; index < tensors.size(); ++index)
                QCOMPARE(formatVectorElements(outputs[index].tensor()), formatVectorElements(tensors[index]));
        }
    }

    void largePackedWeightsAreReadFromTheFile() {
        const Tensor nibbles = kernels::cast(Random(1).makeTensor({999, 3}, ElementType::Int8), ElementType::Int4);
        Builder model;
        model.output(model("Gather", {model.constant(nibbles), model.integers({997})}));
        QCOMPARE(getElements(computeOutputs(openModel(directory_.saveModel(model)))[0].tensor()),
                 getElements(nibbles.slice(0, 997, 1)));
    }

    void rawBytesAreNeverReinterpretedAsStrings() {
        const std::string weight =
            wire::encodeBytes(5, wire::encodeBytes(8, "w") + wire::encodeInteger(2, 8) + wire::encodeInteger(1, 1) +
                                     wire::encodeBytes(9, "AAAAAAAA"));
        const PlanPtr plan = openModel(
            directory_.writeFile("m.onnx", wire::encodeModel(weight + wire::encodeNode("Identity", {"w"}, "y"))));
        QCOMPARE(getDiagnosticMessages(*plan).at(0),
                 "Identity \"y\": the tensor \"w\" cannot be read: the element type string is not supported here");
        COMPARE_ERROR(runOp("BitCast", {makeIntegers({}, {1})}, {{"to", 8}}, 26),
                      "BitCast \"node\": cannot reinterpret int64[] as string: the element types must have the same "
                      "fixed bit width");
    }

    void textFormatsAcceptBomCrlfAndComments() {
        const std::string onnxText = modelHeader + "g (float[2] x) => (float[2] y) {\n  y = Neg(x)\n}\n";
        const std::string protobufText =
            "ir_version: 10\nopset_import { version: 21 }\ngraph {\n  input { name: 'x' }\n  output { name: 'y' }\n"
            "  node { op_type: 'Neg' input: 'x' output: 'y' }\n}\n";
        for (const std::string& text : {onnxText, protobufText}) {
            const std::string windowsText =
                "\xEF\xBB\xBF" + QString::fromStdString(text).replace("\n", "\r\n").toStdString();
            for (const std::string& variant : {text, windowsText, "# a comment (\n\n" + text})
                QCOMPARE(runTextModel(variant, makeFloats({2}, {1, -2})), (std::vector<double>{-1, 2}));
        }
    }

    void textParseErrorsGiveThePosition() {
        const std::string errorPrefix =
            "\"" + (directory_ / "model.onnxtxt").string() + "\" is not a readable ONNX model: ";
        COMPARE_ERROR(openTextModel("graph {\n  nod { }\n}"),
                      errorPrefix +
                          "invalid protobuf text format: line 2, column 7: Message "
                          "type \"onnx.GraphProto\" has no field named \"nod\".");
        QVERIFY(captureError([&] {
                    openTextModel(modelHeader + "g (float x) => (float y) { y = }");
                }).starts_with(errorPrefix + "invalid ONNX text syntax: [ParseError at position (line: 2"));
        COMPARE_ERROR(
            openTextModel("Entry not found\noid 1"),
            errorPrefix +
                "the file is text that starts with \"Entry not found\", which is neither of ONNX's text formats");
        COMPARE_ERROR(openTextModel(modelHeader + "g " + std::string(100'000, '(')),
                      errorPrefix + "brackets are nested more than 256 levels deep");
    }

    void nestedFunctionsForwardAttributes() {
        const std::string text = modelHeader + R"(
            g (float[2] x) => (float[2] y) {
                a = local.Twice <slope = 0.5> (x)
                y = local.Twice (a)
            })" + functionHeader +
                                 R"(
            Twice <slope> (x) => (y) {
                once = local.Leak <alpha: float = @slope> (x)
                y = local.Leak <alpha: float = @slope> (once)
            })" + functionHeader +
                                 R"(
            Leak <alpha: float = 0.25> (x, floor) => (y) {
                yes = Constant <value = bool {1}> ()
                y = If (yes) <then_branch = t () => (z) { leaked = LeakyRelu <alpha: float = @alpha> (x) z = Clip (leaked, floor) },
                              else_branch = e () => (z) { z = Identity (x) }>
            })";
        QCOMPARE(runTextModel(text, makeFloats({2}, {-64, 3})), (std::vector<double>{-1, 3}));
    }

    void recursiveAndExponentialFunctionsAreRejected() {
        const std::string graph = modelHeader + "g (float x) => (float y) { y = local.F0 (x) }\n";
        QCOMPARE(getDiagnosticMessages(*openTextModel(graph + functionHeader + "F0 (x) => (y) { y = local.F0 (x) }")),
                 std::vector<std::string>{"F0 \"y\": the function F0 calls itself"});
        std::string exponentialModel = graph;
        for (int level = 0; level < 40; ++level)
            exponentialModel +=
                functionHeader +
                formatText("F{0} (x) => (y) {{ h = local.F{1} (x) y = local.F{1} (h) }}\n", level, level + 1);
        QVERIFY(captureError([&] {
                    openTextModel(exponentialModel);
                }).ends_with("the model's functions expand to more than 1000000 nodes"));
    }

    void branchesNestUpToTheDocumentedLimit() {
        const auto saveNestedModel = [&](int depth) {
            Builder model;
            const Symbol condition = model.constant(true);
            const std::function<Symbol(int)> addBranch = [&](int remainingDepth) {
                if (remainingDepth == 0) return model("Neg", {model.constant(7.F)});
                return model("If", {condition},
                             {{"then_branch", model.body([&] { model.output(addBranch(remainingDepth - 1)); })},
                              {"else_branch", model.body([&] { model.output(condition); })}});
            };
            model.output(addBranch(depth));
            return directory_.saveModel(model);
        };
        QCOMPARE(getElements(computeOutputs(openModel(saveNestedModel(80)))[0].tensor()), std::vector<double>{-7});
        QVERIFY(captureError([&] {
                    openModel(saveNestedModel(200));
                }).ends_with("subgraphs are nested more than 85 levels deep"));
    }

    void loopsAndScansNest() {
        const std::string text = modelHeader + R"(
            g (float[3] x) => (float[3] y) {
                zero = Constant <value = float {0}> ()
                total, y = Scan (zero, x) <num_scan_inputs = 1, scan_input_directions = [1], body = s (float sum, float item) => (float next, float shown) {
                    two = Constant <value = int64 {2}> ()
                    next = Loop (two, , sum) <body = l (int64 i, bool on, float so_far) => (bool on, float more) { more = Add (so_far, item) }>
                    shown = Identity (next)
                }>
            })";
        QCOMPARE(runTextModel(text, makeFloats({3}, {1, 10, 100})), (std::vector<double>{200, 220, 222}));
    }

    void weightsAreReadAtOffsetsAboveFourGigabytes() {
        // The file is sparse, so it uses almost no disk space.
        constexpr Index rowCount = Index{5} << 28;
        std::ofstream data(directory_ / "huge.bin", std::ios::binary);
        data.seekp(4 * rowCount - 4) << wire::toRawBytes({7, 9}) << std::flush;
        const std::string table = wire::encodeBytes(
            5, wire::encodeBytes(8, "table") + wire::encodeInteger(2, 1) + wire::encodeInteger(1, rowCount) +
                   wire::encodeInteger(1, 1) + wire::encodeExternalData("huge.bin"));
        const std::string graph =
            table +
            wire::encodeFloatWeight("w", 1, wire::encodeExternalData("huge.bin", std::to_string(4 * rowCount))) +
            wire::encodeBytes(11, wire::encodeBytes(1, "ids")) + wire::encodeNode("Gather", {"table", "ids"}, "rows") +
            wire::encodeNode("Add", {"rows", "w"}, "y") + wire::encodeOutput("y");
        QCOMPARE(getElements(computeOutputs(openModel(directory_.writeFile("m.onnx", wire::encodeModel(graph))),
                                            {makeIntegers({2}, {0, -1})})[0]
                                 .tensor()),
                 (std::vector<double>{9, 16}));
    }
};

OPSCOPE_SUITE(OnnxFormatsTest)
#include "onnx_formats_test.moc"
