#include <QActionGroup>
#include <QInputDialog>
#include <QMenuBar>

#include "app/controllers/settings.h"
#include "app/window/main_window.h"
#include "app/window/menus.h"
#include "core/graph/opsets.h"
#include "core/io/output_file.h"
#include "core/runtime/precision.h"
#include "views/common/text.h"
#include "views/times/times_panel.h"

namespace opscope::app {

using namespace views;
using StepCommand = Debugger::StepCommand;
namespace fs = std::filesystem;

void Menus::addEditMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&Edit"));
    ConfigurationStore* store = &workspace_.configurationStore();
    addCommand(
        menu, "undo", tr("&Undo"), {QKeySequence::Undo}, [store] { store->undoStack().undo(); },
        [store] { return store->undoStack().canUndo(); });
    addCommand(
        menu, "redo", tr("&Redo"), {tr("Ctrl+Shift+Z"), tr("Ctrl+Y")}, [store] { store->undoStack().redo(); },
        [store] { return store->undoStack().canRedo(); });
    connect(&store->undoStack(), &QUndoStack::indexChanged, this, &Menus::updateActions);
    menu->addSeparator();
    addCommand(menu, "inputs", tr("&Inputs"), {tr("Ctrl+Shift+I")}, [this] { window_.raiseDock("Inputs"); });
    addCommand(menu, "load-setup", tr("&Load Inputs or Setup File…"), {}, [this] {
        window_.promptToOpen(tr("Setup and input files (*.json *.npz)"),
                             [this](const fs::path& path) { workspace_.loadInputs(path); });
    });
    addCommand(menu, "save-setup", tr("&Save Setup File…"), {QKeySequence::Save}, withCommittedEdits([this, store] {
                   window_.promptToSave(window_.modelName() + "-setup", "json", [store](const fs::path& path) {
                       return
                           [path, configuration = store->configuration()] { saveConfiguration(configuration, path); };
                   });
               }));
    addCommand(
        menu, "reset-setup", tr("R&eset Run Configuration"), {}, [store] { store->setConfiguration({}); },
        [store] { return store->configuration() != RunConfiguration{}; });
}

void Menus::addRunMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&Run"));
    RunController* runController = &workspace_.runController();
    const auto isIdle = [=, this] {
        return workspace_.document() && !workspace_.isLoading() && !runController->isBusy();
    };
    const auto hasNode = [this] { return workspace_.selection().node != noId; };
    const auto addDebuggerCommand = [&](const char* name, const QString& text, const QList<QKeySequence>& keys,
                                        StepCommand command, const Condition& isEnabled) {
        addCommand(menu, name, text, keys, withCommittedEdits([=] { runController->advance(command); }), isEnabled);
    };
    addDebuggerCommand("run", tr("&Run"), {tr("F5"), tr("Ctrl+R")}, StepCommand::Continue, isIdle);
    addCommand(
        menu, "pause", tr("&Pause"), {tr("F6")}, [runController] { runController->pause(); },
        [runController] { return runController->isBusy(); });
    addCommand(
        menu, "stop", tr("&Stop"), {tr("Shift+F5")}, [this] { workspace_.stop(); },
        [=, this] { return workspace_.isLoading() || runController->isBusy() || runController->isPaused(); });
    addCommand(menu, "restart", tr("Res&tart"), {tr("Ctrl+Shift+F5")},
               withCommittedEdits([runController] { runController->restart(); }));
    menu->addSeparator();
    addDebuggerCommand("step-over", tr("Step &Over"), {tr("F10")}, StepCommand::StepOver, isIdle);
    addDebuggerCommand("step-into", tr("Step &Into"), {tr("F11")}, StepCommand::StepInto, isIdle);
    addDebuggerCommand("step-out", tr("Step O&ut"), {tr("Shift+F11")}, StepCommand::StepOut,
                       [=] { return isIdle() && runController->isPaused(); });
    addDebuggerCommand("step-back", tr("Step &Back"), {tr("F7"), tr("Alt+[")}, StepCommand::StepBack,
                       [runController] { return runController->canStepBack(); });
    addCommand(menu, "run-to", tr("Run to This &Node"), {tr("Ctrl+F10")},
               withCommittedEdits([this] { workspace_.runToSelection(); }), [=] { return isIdle() && hasNode(); });
    addCommand(
        menu, "breakpoint", tr("Toggle Brea&kpoint"), {tr("F9")},
        [this] {
            workspace_.configurationStore().toggleBreakpoint(workspace_.document()->getModel().getNodeName(
                workspace_.document()->getModel().getVisibleNode(workspace_.selection().node)));
        },
        hasNode);
    addCommand(menu, "breakpoints", tr("Breakpoints and Ov&errides"), {tr("Ctrl+B")},
               [this] { window_.raiseDock("Debug"); });
    menu->addSeparator();
    addTimeCommands(menu, isIdle);
    menu->addSeparator();
    addBudgetCommand(menu);
    addCommand(
        menu, "allow-newer-opset", tr("Allow a Ne&wer Opset"), {}, [this] { workspace_.allowNewerOpset(); },
        [this] {
            return workspace_.document() && !workspace_.document()->getModel().allowsNewerOpset &&
                   std::ranges::any_of(workspace_.document()->getModel().opsets, isNewerOpset);
        });
}

void Menus::addTimeCommands(QMenu* menu, const Condition& isIdle) {
    RunController* runController = &workspace_.runController();
    const auto hasRun = [runController] { return runController->lastRun() != nullptr; };
    const auto makeMeasureCallback = [=, this](bool isFused) {
        return withCommittedEdits([=, this] {
            runController->profileRun(isFused);
            window_.raiseDock("Times");
        });
    };
    addCommand(menu, "measure", tr("&Measure Times"), {tr("Ctrl+T")}, makeMeasureCallback(false), isIdle);
    addCommand(menu, "measure-fused", tr("Measure &Fused Times"), {tr("Ctrl+Shift+T")}, makeMeasureCallback(true),
               isIdle);
    addCommand(
        menu, "export-times", tr("Export Times as &CSV…"), {},
        [this] {
            window_.promptToSave(window_.modelName() + "-times", "csv", [this](const fs::path& path) {
                return [path, rows = window_.findChild<TimesPanel*>()->rows()] { writeFile(path, toCsv(rows)); };
            });
        },
        hasRun);
    addCommand(
        menu, "export-trace", tr("Export Times as a C&hrome Trace…"), {},
        [=, this] {
            window_.promptToSave(
                window_.modelName() + "-trace", "json", [run = runController->lastRun()](const fs::path& path) {
                    return [=] { writeFile(path, toChromeTrace(run->trace.plan->getModel(), run->profile)); };
                });
        },
        hasRun);
    addCommand(
        menu, "import-profile", tr("Import an ONN&X Runtime Profile…"), {},
        [=, this] {
            window_.promptToOpen(tr("Profiles (*.json)"), [=, this](const fs::path& path) {
                runController->importProfile(path);
                window_.raiseDock("Times");
            });
        },
        isIdle);
}

void Menus::addBudgetCommand(QMenu* menu) {
    const auto getBudgetMegabytes = [] {
        return openSettings().value("memory-budget", qint64{getDefaultBudgetBytes() >> 20}).toInt();
    };
    workspace_.runController().setBudget(Index{getBudgetMegabytes()} << 20);
    addCommand(
        menu, "memory-budget", tr("Memory Bu&dget…"), {},
        [=, this] {
            auto* dialog = new QInputDialog(&window_);
            dialog->setAttribute(Qt::WA_DeleteOnClose);
            dialog->setWindowTitle(tr("Memory Budget"));
            dialog->setLabelText(tr("Memory for a run's values, in MB. Evicted values are recomputed when inspected."));
            dialog->setIntRange(1, INT_MAX);
            dialog->setIntValue(getBudgetMegabytes());
            connect(dialog, &QInputDialog::intValueSelected, this, [this](int megabytes) {
                openSettings().setValue("memory-budget", megabytes);
                workspace_.runController().setBudget(Index{megabytes} << 20);
            });
            dialog->open();
        },
        [] { return true; });
}

void Menus::addCompareMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&Compare"));
    addCommand(menu, "compare", tr("With Another &Model or a Dump…"), {tr("Ctrl+Shift+C")}, withCommittedEdits([this] {
                   window_.promptToOpen(
                       tr("Models and dumps (*.onnx *.onnxtxt *.pdmodel *.json __model__ *.tar *.npz *.npy)"),
                       [this](const fs::path& path) {
                           window_.openComparison([path](CompareRequest& request) { request.second = path; });
                       });
               }));
    addCommand(menu, "compare-inputs", tr("With Other &Inputs…"), {}, withCommittedEdits([this] {
                   window_.promptToOpen(tr("Setup and input files (*.json *.npz *.npy)"), [this](const fs::path& path) {
                       window_.openComparison([path](CompareRequest& request) {
                           const RunConfiguration configuration = resolveConfiguration({.bundle = path});
                           request.secondInputs = configuration.inputs;
                           request.secondOverrides = configuration.overrides;
                       });
                   });
               }));
    for (const auto& [name, precision] : {std::pair("compare-fp16", ElementType::Float16),
                                          {"compare-bf16", ElementType::BFloat16},
                                          {"compare-fp64", ElementType::Float64}})
        addCommand(menu, name, tr("With Itself at %1").arg(toDisplayText(getPrecisionName(precision))), {},
                   withCommittedEdits([this, precision] {
                       window_.openComparison([precision](CompareRequest& request) { request.precision = precision; });
                   }));
}

void Menus::addColorModes(QMenu* menu) {
    auto* group = new QActionGroup(this);
    const auto addColorMode = [&](const char* name, const QString& text, ColorMode colorMode) {
        group->addAction(addToggle(menu, name, text, {QString("Alt+%1").arg(group->actions().size() + 1)},
                                   group->actions().empty(), [this, colorMode](bool isChecked) {
                                       if (isChecked) workspace_.valueController().setColorMode(colorMode);
                                   }));
    };
    // These names are stored settings keys, so their spelling must not change.
    addColorMode("colour-operator", tr("&Operator"), ColorMode::Operator);
    addColorMode("colour-time", tr("&Time"), ColorMode::Time);
    addColorMode("colour-memory", tr("&Memory"), ColorMode::Memory);
    addColorMode("colour-range", tr("Value &Range"), ColorMode::Range);
    addColorMode("colour-nan", tr("&NaN and Inf"), ColorMode::NonFinite);
}

}  // namespace opscope::app
