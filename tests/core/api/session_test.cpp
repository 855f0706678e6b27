#include "core/api/prepared_run.h"
#include "core/debug/debugger.h"
#include "core/report/report.h"
#include "core/runtime/profile.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class SessionTest : public QObject {
    Q_OBJECT

    /// Computes y = (x + random) * 3, where `random` is uniform noise.
    static Session makeNoiseSession() {
        Builder model;
        const Symbol x = model.input("x", float32, {"batch", 4});
        model.output("y", (x + model("RandomUniformLike", {x}).named("<random>")) * model.constant(3.F).named("scale"));
        return Session(model.finish());
    }

private slots:
    void everyKindOfRunUsesTheConfiguration() {
        const Session session = makeNoiseSession();
        const RunConfiguration configuration{
            .inputs = {.dimensions = {{"batch", 5}}, .seed = 7},
            .overrides = {{.tensorName = "scale", .scope = TensorOverride::Scope::All, .valueText = "2"}}};
        const PreparedRun preparedRun = session.prepare(configuration);
        const Trace trace = session.execute(preparedRun, {});
        const auto getTensor = [&](const Trace& source, std::string_view name) {
            return source.getValue(getValueId(session.model(), name)).tensor();
        };
        const Tensor expected = generateTensor(float32, {5, 4}, [&](const Shape& index) {
            return 2 * (getElement(getTensor(trace, "x"), index) + getElement(getTensor(trace, "<random>"), index));
        });
        VERIFY_NO_ERROR(compareTensors(getTensor(trace, "y"), expected, 1e-6));

        Debugger debugger = session.debug(preparedRun);
        debugger.executeCommand(Debugger::StepCommand::Continue);
        Trace profiled;
        session.profile(preparedRun, 2, {}, &profiled);
        const Comparison comparison =
            session.compare({.inputs = configuration.inputs, .overrides = configuration.overrides}, {});
        for (const Trace* other :
             {&debugger.getTrace(), &std::as_const(profiled), &comparison.runs[0].trace, &comparison.runs[1].trace})
            VERIFY_NO_ERROR(compareTensors(getTensor(*other, "y"), getTensor(trace, "y")));
    }

    void anEndlessLoopIsCancelledThroughItsContext() {
        Builder model;
        model.output("y", addDoublingLoop(model, {}, model.input("x", float32, {1})));
        const Session session(model.finish());
        const PreparedRun preparedRun = session.prepare({});
        const std::stop_source source;
        int stepCount = 0;
        const ExecutionContext context{.stopToken = source.get_token(), .onProgress = [&](double /*fraction*/) {
                                           if (++stepCount == 100) source.request_stop();
                                       }};
        QVERIFY_THROWS_EXCEPTION(Cancelled, session.execute(preparedRun, context));
        QCOMPARE(stepCount, 100);
        // A nested run inherits the cancellation, although it has a context of its own.
        QVERIFY_THROWS_EXCEPTION(Cancelled, context.execute([&] { session.execute(preparedRun, {}); }));
    }

    void plansShareTheModelOfTheirDocument() {
        const DocumentPtr document = makeNoiseSession().getDocument();
        QCOMPARE(&document->getPlan()->getModel(), &document->getModel());
        QVERIFY(!document->getPlan()->isFused());
        QVERIFY(document->getFusedPlan()->isFused());
    }

    void weightIdsAreNotReusedWithTheirAddresses() {
        std::optional<Weight> weight;
        const Index firstId = weight.emplace(Tensor::scalar(1.F)).getId();
        QCOMPARE_NE(weight.emplace(Tensor::scalar(2.F)).getId(), firstId);
    }

    void theCoreWritesReportsWithoutFigures() {
        const Comparison comparison = makeNoiseSession().compare({.precision = ElementType::Float64}, {});
        Report report = makeReport(comparison, ReportFormat::Html);
        report.sections = {{"{{ style }}", {"a|b\\*"}, {}, {{"name", "count"}, {{{"<x>"}, {"1.5", 1.5}}}}}};
        const QString html = QString::fromStdString(formatReport(report, ReportFormat::Html));
        QVERIFY2(html.contains("<h2>{{ style }}</h2>"), qPrintable(html));
        QVERIFY2(html.contains("<tr><td>&lt;x&gt;</td><td data-n=1.5>1.5</td></tr>"), qPrintable(html));
        report.verdict = "Equal";
        QCOMPARE(QString::fromStdString(formatReport(report, ReportFormat::Markdown)),
                 "# Equal\n\n## {{ style }}\n\na\\|b\\\\\\*\n\n| name | count |\n|---|--:|\n| \\<x\\> | 1.5 |\n");
    }
};

OPSCOPE_SUITE(SessionTest)
#include "session_test.moc"
