#include "core/inputs/run_configuration.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class ConfigurationFileTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory directory_;

    std::filesystem::path writeConfiguration(const std::string& members) const {
        return directory_.writeFile("setup.json", R"({"format": "opscope-setup", "version": 1, )" + members + "}");
    }

private slots:
    void rejectsUnknownKeysAndInvalidValues_data() {
        QTest::addColumn<QString>("members");
        QTest::addColumn<QString>("expected");
        const auto addRow = [](const char* members, const char* expected) {
            QTest::newRow(members) << members << expected;
        };
        addRow(R"("input": {})", R"(the setup file has the unknown key "input"; valid keys are: format, )");
        addRow(R"("inputs": {"x": {"path": "a.npy"}})", R"(the input "x" has the unknown key "path")");
        addRow(R"("inputs": {"x": {"file": "a.png", "image": {"std": [1, 1, 1]}}})",
               R"(the image of the input "x" has the unknown key "std")");
        addRow(R"("breakpoints": {"node": ["a"]})", R"("breakpoints" has the unknown key "node")");
        addRow(R"("edits": [{"tensor": "y", "reach": "all", "value": "0", "index": [1]}])",
               R"(tensor override 1 has the unknown key "index")");
        addRow(R"("edits": [{"tensor": "y", "value": "0"}])", R"(tensor override 1 lacks the key "reach")");
        addRow(R"("seed": 1, "seed": 2)", R"(the key "seed" appears twice in one object)");
        addRow(R"("seed": -1)", R"("seed" of the setup file is -1, but must be a non-negative integer)");
        addRow(R"("dimensions": {"n": 2.5})", R"("n" of "dimensions" is 2.5, but must be a non-negative integer)");
        addRow(R"("dimensions": [2])", R"("dimensions" of the setup file is [2], but must be a valid JSON object)");
        addRow(R"("inputs": {"x": {"shape": [1, 1e300]}})", R"("shape" of the input "x" is [1,1e+300])");
        addRow(R"("inputs": {"x": {"file": "a.png", "image": {"mean": [1, 2, 3, 4]}}})",
               "is [1,2,3,4], but must be an array of 3 numbers");
        addRow(R"("inputs": {"x": {"text": "1 2"}})", R"(the input "x" has "text", which needs the source random, )");
        addRow(R"("inputs": {"x": {"source": "random", "text": "0 1", "file": "a.npy"}})",
               R"(the input "x" has "file", which the source "random" does not use)");
    }

    void rejectsUnknownKeysAndInvalidValues() {
        QFETCH(const QString, members);
        QFETCH(const QString, expected);
        const std::string actual = captureError([&] { readConfiguration(writeConfiguration(members.toStdString())); });
        QVERIFY2(QString::fromStdString(actual).contains(expected), actual.c_str());
    }

    void theFileKeyImpliesTheSource() {
        Builder model;
        model.output("y", model("Neg", {model.input("x", float32, {2})}));
        directory_.writeFile("x.csv", "3,4");
        const RunConfiguration configuration =
            readConfiguration(writeConfiguration(R"("inputs": {"x": {"file": "x.csv"}})"));
        QCOMPARE(getElements(makeInputs(model.finish(), configuration.inputs).feeds.begin()->second.tensor()),
                 (std::vector<double>{3, 4}));
    }

    void pastedValuesKeepTheirColumns() {
        Builder builder;
        builder.output("y", builder("Neg", {builder.input("x", float32, {"n", 2})}));
        const Model model = builder.finish();
        const auto getError = [&](const char* text) {
            return captureError(
                [&] { makeInputs(model, {.settings = {{"x", {InputSetting::Source::Values, text}}}}); });
        };
        QCOMPARE(getError("1\t2\t\n3\t4\t\n"), "no error");
        QVERIFY(
            getError("1\t2\n3\t\t4").ends_with("line 2 has an empty cell; write a number, or nan for a missing value"));
        QVERIFY(getError("\t1\t2\n3\t4").find("line 1 has an empty cell") != std::string::npos);
        QVERIFY(getError("1 2 3 4\n5 6 7 8").find("2 rows of 4") != std::string::npos);
    }

    void anExplicitSeedOfZeroOverridesTheFile() {
        const InputRequest request{.bundle = writeConfiguration(R"("seed": 7)")};
        QCOMPARE(resolveConfiguration(request).inputs.seed, 7U);
        QCOMPARE(resolveConfiguration(request, 0).inputs.seed, 0U);
    }
};

OPSCOPE_SUITE(ConfigurationFileTest)
#include "configuration_file_test.moc"
