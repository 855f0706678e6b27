#include "core/api/test_cases.h"

#include "core/api/prepared_run.h"
#include "core/io/source_file.h"
#include "core/onnx/value_file.h"
#include "core/support/json.h"
#include "core/weights/tensor_files.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

bool isDataSet(const fs::directory_entry& entry) {
    return entry.path().filename().string().starts_with("test_data_set") && entry.is_directory();
}

Tolerance readTolerance(const fs::path& directory, const ToleranceOverride& toleranceOverride) {
    Tolerance caseTolerance;
    if (const fs::path file = directory / "data.json"; fs::exists(file)) {
        try {
            const nlohmann::json settings = parseJson(SourceFile(file).readAll());
            caseTolerance = {settings.value("rtol", caseTolerance.relative),
                             settings.value("atol", caseTolerance.absolute)};
        } catch (const std::exception& error) {
            fail("cannot read \"{}\": {}", file.string(), std::string(error.what()));
        }
    }
    return {toleranceOverride.relative.value_or(caseTolerance.relative),
            toleranceOverride.absolute.value_or(caseTolerance.absolute)};
}

void verifyDataSet(const Session& session, const fs::path& dataSet, bool isFused, Tolerance tolerance,
                   const ExecutionContext& context) {
    const Model& model = session.model();
    PreparedRun preparedRun = session.prepare({.inputs = {.bundle = dataSet}});
    preparedRun.options.keepsAllValues = false;
    preparedRun.isFused = isFused;
    for (const InputSource& source : preparedRun.inputs->sources)
        if (source.isGenerated)
            fail("{} has no file for the input \"{}\"", dataSet.filename().string(), model.values[source.input].name);
    const Trace trace = session.execute(preparedRun, context);
    trace.requireSuccess();

    const std::vector<fs::path> files = listNumberedFiles(dataSet, "output");
    const std::vector<ValueId>& outputs = trace.plan->getModel().getMainGraph().outputs;
    const std::vector<Value>& values = trace.plan->getModel().values;
    if (files.empty() || files.size() != outputs.size())
        fail("{} contains {} output_N.pb files, but the model has {} outputs", dataSet.filename().string(),
             files.size(), outputs.size());
    for (std::size_t index = 0; index < files.size(); ++index)
        if (const auto mismatch =
                findMismatch(trace.getValue(outputs[index]),
                             readValueProto(files[index], values[outputs[index]].type).value, tolerance))
            fail("output \"{}\" of {}: {}", values[outputs[index]].name, dataSet.filename().string(), *mismatch);
}

}  // namespace

std::vector<fs::path> findTestCases(const fs::path& root) {
    if (!fs::is_directory(root)) fail("\"{}\" is not a directory", root.string());
    std::vector<fs::path> cases;
    const auto options = fs::directory_options::follow_directory_symlink;
    for (fs::recursive_directory_iterator entry(root, options); entry != fs::end(entry); ++entry) {
        if (!isDataSet(*entry)) continue;
        entry.disable_recursion_pending();
        cases.push_back(entry->path().parent_path());
    }
    std::ranges::sort(cases);
    cases.erase(std::unique(cases.begin(), cases.end()), cases.end());
    return cases;
}

std::optional<std::string> verifyTestCase(const fs::path& directory, const VerifyOptions& options,
                                          const ExecutionContext& context) {
    try {
        const Tolerance tolerance = readTolerance(directory, options.tolerance);
        const Session session(directory, {}, options.allowsNewerOpset);
        std::vector<fs::path> dataSets;
        for (const fs::directory_entry& entry : fs::directory_iterator(directory))
            if (isDataSet(entry)) dataSets.push_back(entry.path());
        if (dataSets.empty()) return "the case has no test_data_set directory";
        std::ranges::sort(dataSets);
        for (const fs::path& dataSet : dataSets) verifyDataSet(session, dataSet, options.isFused, tolerance, context);
        return std::nullopt;
    } catch (const std::exception& error) {
        return error.what();
    }
}

}  // namespace opscope
