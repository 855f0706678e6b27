#include "core/api/test_cases.h"
#include "core/export/to_onnx.h"
#include "core/inputs/inputs.h"
#include "core/onnx/writer.h"
#include "core/shapes/inference.h"
#include "tests/app/process_runner.h"
#include "tests/support/models.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace fs = std::filesystem;
namespace {

const fs::path sharedDirectory = fs::path(SOURCE_DIRECTORY).parent_path() / "shared";

struct ExportSummary {
    Index exportedCount = 0;
    std::string errors;
};

/// Exports each case that passes before conversion to a subdirectory of `outputDirectory`, and verifies the export
/// against the case's test data.
ExportSummary exportAndVerify(const std::vector<fs::path>& cases, int opset, const fs::path& outputDirectory) {
    ExportSummary summary;
    for (const fs::path& sourceCase : cases) {
        if (verifyTestCase(sourceCase, {})) continue;
        const fs::path exportedCase =
            outputDirectory /
            formatText("{}_{}_{}", opset, sourceCase.parent_path().filename().string(), sourceCase.filename().string());
        Model exported;
        if (const std::string exportError = captureError([&] { exported = toOnnx(*openModel(sourceCase), opset); });
            exportError != "no error") {
            if (!exportError.starts_with(formatText("opset {} cannot express", opset)))
                summary.errors += exportedCase.filename().string() + ": " + exportError + "\n";
            continue;
        }
        fs::create_directories(exportedCase);
        saveOnnx(exported, exportedCase / "model.onnx");
        for (const char* name : {"test_data_set_0", "data.json"})
            if (fs::exists(sourceCase / name)) fs::create_symlink(fs::absolute(sourceCase / name), exportedCase / name);
        ++summary.exportedCount;
        if (const auto error = verifyTestCase(exportedCase, {}))
            summary.errors += exportedCase.filename().string() + ": " + *error + "\n";
    }
    return summary;
}

const char* const checkModelsScript = R"(
import glob
errors = []
for path in glob.glob('out/*/model.onnx'):
    try: onnx.checker.check_model(path, full_check=True)
    except Exception as error: errors.append(f'{path}: {error}')
assert not errors, '\n'.join(errors)
)";

}  // namespace

class OnnxExportTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory tempDir_;

    std::vector<fs::path> findOnnxCases() const { return findTestCases(tempDir_ / "data/node"); }

private slots:
    void initTestCase() {
        VERIFY_NO_ERROR(runPython(
            tempDir_, "import os; os.symlink(os.path.dirname(onnx.__file__) + '/backend/test/data', 'data')"));
        PirBuilder file;
        const int x = file.addInput("image", float32, {-1, 2, -1});
        file.addOutput(
            "sums",
            file.addOp("cumsum", {file.addOp("hardswish", {file.addOp("add", {x, file.addParameter("shift", {2, 1})})}),
                                  file.addScalar(1, "int64")}));
        tempDir_.writeFile("paddle/m.json", file.serialize());
        tempDir_.writeFile("paddle/m.pdiparams", encodePaddleWeight(makeFloats({2, 1}, {1, -1})));
    }

    void namesAndDynamicDimensionsArePreserved() {
        QCOMPARE(runOpscope(tempDir_, {"export", "paddle", "-o", "m.onnx", "--opset", "11"}).exitCode, 0);
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
import onnx.reference
model = onnx.load('m.onnx')
onnx.checker.check_model(model, full_check=True)
assert [(o.domain, o.version) for o in model.opset_import] == [('', 11)]
assert [(d.dim_param or d.dim_value) for d in model.graph.input[0].type.tensor_type.shape.dim] == ['N', 2, 'L']
assert {'add_3', 'hardswish_4', 'sums'} <= {name for node in model.graph.node for name in node.output}
assert 'shift' in [weight.name for weight in model.graph.initializer]
x = np.linspace(-4, 4, 12, dtype=np.float32).reshape(2, 2, 3)
shifted = x + np.float32([[1], [-1]])
[sums] = onnx.reference.ReferenceEvaluator(model).run(['sums'], {'image': x})
np.testing.assert_allclose(sums, (shifted * np.clip(shifted / 6 + 0.5, 0, 1)).cumsum(1), 1e-5, 1e-6)
)"));
    }

    void unsupportedOpsetReportsNodeAndWritesNoFile() {
        const ProcessResult result = runOpscope(tempDir_, {"export", "paddle", "-o", "old.onnx", "--opset", "9"});
        QCOMPARE(result.exitCode, 2);
        QCOMPARE(
            result.stderrText,
            "opscope: opset 9 cannot express cumsum \"sums\": the opset has no operator CumSum. The lowest opset that "
            "can is 11\n");
        QVERIFY(!fs::exists(tempDir_ / "old.onnx"));
        QCOMPARE(runOpscope(tempDir_, {"export", "paddle", "-o", "old.onnx", "--opset", "8"}).stderrText,
                 "opscope: cannot export to opset 8; the supported opsets are 9 to 29\n");
    }

    void onnxCasesPassAfterOpsetConversion() {
        for (const auto& [opset, minExportedCount] :
             {std::pair(9, 500), std::pair(12, 700), std::pair(17, 900), std::pair(29, 1600)}) {
            const ExportSummary summary = exportAndVerify(findOnnxCases(), opset, tempDir_ / "out");
            VERIFY_NO_ERROR(summary.errors);
            QCOMPARE_GE(summary.exportedCount, minExportedCount);
        }
    }

    void opset6ModelsPassAfterUpgrade() {
        const fs::path dataDirectory = findOnnxCases().front().parent_path().parent_path();
        std::vector<fs::path> cases = findTestCases(dataDirectory / "pytorch-converted");
        std::ranges::copy(findTestCases(dataDirectory / "pytorch-operator"), std::back_inserter(cases));
        const ExportSummary summary = exportAndVerify(cases, 13, tempDir_ / "out");
        VERIFY_NO_ERROR(summary.errors);
        QCOMPARE(summary.exportedCount, std::ssize(cases));
    }

    void externalPaddleCasesPassAfterExport() {
        if (!fs::exists(sharedDirectory / "cases/paddle"))
            QSKIP("The directory ../shared/cases/paddle does not exist.");
        const TemporaryDirectory directory;
        std::vector<fs::path> cases = findTestCases(sharedDirectory / "cases/paddle");
        std::ranges::copy(findTestCases(sharedDirectory / "models/paddle"), std::back_inserter(cases));
        for (const int opset : {9, 11, 20}) {
            const ExportSummary summary = exportAndVerify(cases, opset, directory / "out");
            VERIFY_NO_ERROR(summary.errors);
            QCOMPARE_GE(summary.exportedCount, opset == 20 ? std::ssize(cases) : std::ssize(cases) * 3 / 4);
        }
        VERIFY_NO_ERROR(runPython(directory, checkModelsScript));
    }

    /// Export depends on the inferred shapes. The test discards the declared output types, and makes inputs of rank 0
    /// or 1 constant.
    void inferredShapesMatchRuntimeShapes() {
        Index staticShapeCount = 0;
        for (const fs::path& directory : findOnnxCases()) {
            const PlanPtr plan = openModel(directory);
            const Feeds feeds = makeInputs(plan->getModel(), {.bundle = directory / "test_data_set_0"}).feeds;
            const Trace trace = runPlan(plan, feeds);
            Model model = plan->getModel();
            for (Value& value : model.values)
                if (value.producer != noId) value.type = {};
            for (const auto& [input, value] : feeds)
                if (value.isTensor() && value.tensor().rank() < 2)
                    model.values[input].weight = std::make_shared<Weight>(value.tensor());
            const std::vector<ValueType> types = inferTypes(model);
            for (ValueId id = 0; id < std::ssize(types) && !trace.failure; ++id) {
                if (model.values[id].graph != mainGraph || !trace.computed[id].isTensor() ||
                    !types[id].getStaticShape())
                    continue;
                ++staticShapeCount;
                QVERIFY2(toString(types[id]) == describe(trace.computed[id]),
                         formatText("{}: {} is {}, but {} was inferred", directory.string(), model.values[id].name,
                                    describe(trace.computed[id]), toString(types[id]))
                             .c_str());
            }
        }
        QCOMPARE_GT(staticShapeCount, 10000);
    }
};

OPSCOPE_SUITE(OnnxExportTest)
#include "onnx_export_test.moc"
