#include "app/cli/printing.h"
#include "core/api/test_cases.h"

namespace opscope::app {

ExitStatus runVerifyCommand(const Options& options, const ExecutionContext& context) {
    std::vector<std::filesystem::path> cases;
    for (const std::filesystem::path& directory : options.directories) {
        const std::vector<std::filesystem::path> directoryCases = findTestCases(directory);
        if (directoryCases.empty())
            fail("no test cases found in \"{}\"; a test case is a directory with a model and a test_data_set_0",
                 directory.string());
        cases.insert(cases.end(), directoryCases.begin(), directoryCases.end());
    }

    Json results = Json::array();
    std::size_t failedCount = 0;
    for (const std::filesystem::path& directory : cases) {
        const std::optional<std::string> reason =
            verifyTestCase(directory, {options.tolerance, options.isFused, options.allowsNewerOpset}, context);
        if (reason) ++failedCount;
        if (reason && !options.printsJson) printLine(formatText("FAIL {}: {}", directory.string(), *reason));
        results.push_back(
            {{"path", directory.string()}, {"passed", !reason}, {"reason", reason ? Json(*reason) : Json()}});
    }
    if (options.printsJson)
        printJson({{"passed", cases.size() - failedCount}, {"failed", failedCount}, {"cases", results}});
    else
        printLine(formatText("{} passed, {} failed", cases.size() - failedCount, failedCount));
    return failedCount == 0 ? Success : DifferencesFound;
}

}  // namespace opscope::app
