#include <QMenu>

#include "app/window/main_window.h"
#include "app/window/menus.h"
#include "views/export/export_dialog.h"

namespace opscope::app {

using namespace views;
namespace fs = std::filesystem;
namespace {

std::function<void()> makeExportJob(ExportRequest request, const fs::path& path, const PlanPtr& plan,
                                    const RunResultPtr& run) {
    request.path = path;
    if (!request.weightsPath.empty()) request.weightsPath = fs::path(path).replace_extension(request.weightsPath);
    return [=] {
        // The file dialog confirms overwriting only `path`, not its sidecar files.
        const fs::path header = path.extension() == ".cpp" ? fs::path(path).replace_extension(".h") : fs::path();
        for (const fs::path& sidecar : {header, request.weightsPath})
            if (fs::exists(sidecar) && !fs::exists(path))
                fail("the export would overwrite the existing file \"{}\"; choose another name", sidecar.string());
        exportModel(plan, request, run ? &run->trace : nullptr);
    };
}

}  // namespace

void Menus::addExportCommands(QMenu* menu) {
    addCommand(menu, "export", tr("&Export Model, Weights or C++…"), {tr("Ctrl+Shift+S")},
               withCommittedEdits([this] { showExportDialog(); }));
    addCommand(menu, "export-svg", tr("Export as &SVG…"), {tr("Ctrl+Alt+E")}, [this] { window_.exportImage("svg"); });
    addCommand(menu, "export-png", tr("Export as &PNG…"), {tr("Ctrl+Shift+E")}, [this] { window_.exportImage("png"); });
    addCommand(menu, "export-pdf", tr("Export as P&DF…"), {}, [this] { window_.exportImage("pdf"); });
}

void Menus::showExportDialog() {
    auto* dialog = new ExportDialog(&window_);
    const auto syncDialog = [this, dialog] {
        const ValueId id = workspace_.selection().value;
        const Value* value = id == noId ? nullptr : &workspace_.document()->getModel().values[id];
        dialog->setSelectedTensor(value && value->graph == mainGraph ? value->name : "");
        dialog->setHasRun(workspace_.lastRun() && workspace_.lastRun()->state != RunResult::State::NotRun);
    };
    syncDialog();
    connect(&workspace_, &Workspace::selectionChanged, dialog, syncDialog);
    connect(&workspace_, &Workspace::runChanged, dialog, syncDialog);
    connect(&workspace_, &Workspace::modelChanged, dialog, &QDialog::reject);
    connect(
        dialog, &ExportDialog::exportRequested, this, [this](const ExportRequest& request, const QString& extension) {
            const bool isSubgraph = !request.from.empty() || !request.to.empty();
            window_.promptToSave(
                window_.modelName() + (isSubgraph ? "-part" : "-export"), extension, [=, this](const fs::path& path) {
                    ExportRequest withOverrides = request;
                    withOverrides.overrides = workspace_.configurationStore().configuration().overrides;
                    return makeExportJob(withOverrides, path, workspace_.document()->getPlan(), workspace_.lastRun());
                });
        });
    dialog->show();
}

}  // namespace opscope::app
