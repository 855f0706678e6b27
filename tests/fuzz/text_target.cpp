#include "core/analysis/search.h"
#include "core/inputs/run_configuration.h"
#include "core/paddle/inference_config_reader.h"
#include "core/processing/labels.h"
#include "core/runtime/ort_profile.h"
#include "core/shapes/inference.h"
#include "core/tensor_io/number_text.h"
#include "core/tensor_io/table_reader.h"
#include "tests/fuzz/targets.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"

namespace opscope::test {
namespace {

enum InputFormat : char {
    Table,
    ConfigurationFile,
    Yaml,
    OrtProfileFile,
    Condition,
    Search,
    ShapeText,
    ModelText,
    TableFile,
    Labels,
    FormatCount
};

void addNodes(Builder& model) {
    model.output("y", model("Relu", {model.input("x", float32, {"batch", 2}) + model.constant(1.F)}));
}

void fuzzTextParsers(const std::string& bytes) {
    static const TemporaryDirectory tempDir;
    static const PlanPtr plan = [] {
        Builder model;
        addNodes(model);
        return buildPlan(model);
    }();
    const Model& model = plan->getModel();
    const std::string text = bytes.substr(1);
    switch (static_cast<unsigned char>(bytes[0]) % FormatCount) {
        case Table:
            for (const ElementType type : {float32, ElementType::Int8, ElementType::String}) parseTable(text, type);
            break;
        case TableFile:
            // A numeric table is also a valid string table, so an error for one element type must not skip the other
            // types.
            for (const ElementType type : {ElementType::Int8, ElementType::Float16, ElementType::String})
                captureError([&] { readTable(text, {type, Shape{-1, 2}, "x", ".csv"}); });
            readTable(text, {float32});
            break;
        case Labels: {
            const std::vector<std::string> labels = readLabelFile(tempDir.writeFile("labels.txt", text));
            for (Index countDifference = -1; countDifference <= 2; ++countDifference)
                alignLabels(labels, std::ssize(labels) + countDifference);
            break;
        }
        case ConfigurationFile: {
            RunConfiguration configuration = readConfiguration(tempDir.writeFile("setup.json", text));
            saveConfiguration(configuration, tempDir / "again.json");
            // Clear the fuzzed paths, so that no file on this machine is read.
            configuration.inputs.bundle.clear();
            for (auto& [name, setting] : configuration.inputs.settings) setting.file.clear();
            runPlan(plan, makeInputs(model, configuration.inputs).feeds,
                    {.overrides = resolveOverrides(model, configuration.overrides)})
                .requireSuccess();
            break;
        }
        case Yaml:
            if (const InferenceConfig inferenceConfig = paddle::readInferenceConfig("inference.yml", text);
                inferenceConfig.image)
                inferenceConfig.image->toString();
            else
                throw Error(inferenceConfig.error);
            break;
        case OrtProfileFile: readOrtProfile(model, tempDir.writeFile("profile.json", text)); break;
        case Condition: validateCondition(text); break;
        case Search: SearchIndex(model, inferTypes(model)).find(text); break;
        case ShapeText: parseShape(text, ""); break;
        default: openModel(tempDir.writeFile("model.onnxtxt", text));
    }
}

std::vector<std::string> makeTextSeeds() {
    const TemporaryDirectory tempDir;
    Builder model;
    addNodes(model);
    const auto makeSeed = [](InputFormat format, const std::string& text) { return static_cast<char>(format) + text; };
    return {
        makeSeed(Table, "a;b\r\n1,0;-2\r\n3;4e0\r\n"),
        makeSeed(Table, "[[1, 2],\n [3, 4]]"),
        makeSeed(TableFile, ",0,1\n0,5.73,\"1,200\"\n1,nan,-8e1\n"),
        makeSeed(TableFile, "\xEF\xBB\xBFsep=;\r\nReport\r\n\r\n\"a\"\"\nb\";c;\r\n1.200,5;2;\r\n;;\r\n"),
        makeSeed(TableFile, "# comment\n\"a\" \"b\"\n\"1\" 2 3\n"),
        makeSeed(TableFile, "a,b\n[[1, 2],\n [3, 4]]"),
        makeSeed(TableFile, std::string("\xff\xfe"
                                        "1\0\t\0"
                                        "2\0",
                                        8)),
        makeSeed(Labels, "\u3000\na\r\n \n"),
        makeSeed(Labels, "\nbackground\ncat\n"),
        makeSeed(ConfigurationFile, R"({"format": "opscope-setup", "version": 1, "seed": 3, "dimensions": {"batch": 2},
            "inputs": {"x": {"shape": [2, 2], "source": "range", "text": "0 1", "image": {"fit": "crop", "mean": [1, 2, 3]}}},
            "breakpoints": {"nodes": ["y"], "operators": ["Relu"], "conditions": ["max > 1"], "non_finite": true},
            "edits": [{"tensor": "y", "iteration": [], "reach": "element", "at": [1, 0], "value": "0"}]})"),
        makeSeed(
            Yaml,
            "PreProcess:\n  transform_ops:\n  - ResizeImage: {size: [4, 8], resize_short: 9}\n  - CropImage: {size: "
            "4}\n"
            "  - NormalizeImage: {scale: 1./255., mean: [1, 2, 3]}\nPostProcess:\n  character_dict: [a, b]\n"),
        makeSeed(
            Yaml,
            "Preprocess:\n- {type: Resize, target_size: [8, 8], keep_ratio: true}\n- {type: PadStride, stride: 32}\n"
            "label_list: &labels [a, b]\nDeploy: {input_shape: [1, 2], transforms: *labels}\n"),
        makeSeed(
            OrtProfileFile,
            R"([{"name": "y_kernel_time", "dur": 5, "args": {"op_name": "Relu"}}, {"name": "model_run", "dur": 9}])"),
        makeSeed(Condition, "absmax >= 1e3"),
        makeSeed(Search, "op:relu$ shape:2 /y|x+/"),
        makeSeed(ShapeText, "[1, 3x224]"),
        makeSeed(ModelText, readFileContents(tempDir.saveModel(model, "model.onnxtxt"))),
        makeSeed(ModelText, R"(<ir_version: 8, opset_import: ["": 17, "own": 1]>
            g (float[N, 2] x) => (float y) <int64[1] k = {2}> { y = own.f <a = 1.0> (x) }
            <domain: "own", opset_import: ["": 17]> f <a> (p) => (q) { q = LeakyRelu <alpha: float = @a> (p) })"),
    };
}

}  // namespace

const FuzzTarget textTarget{fuzzTextParsers, makeTextSeeds};

}  // namespace opscope::test
