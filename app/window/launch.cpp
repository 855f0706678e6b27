#include "app/window/launch.h"

#include <QApplication>
#include <iostream>

#include "app/window/compare_window.h"
#include "app/window/main_window.h"

namespace opscope::app {
namespace {

/// If no display is available, Qt aborts after mostly misleading warnings. Prints a clear error and exits instead.
void exitOnFatal(QtMsgType type, const QMessageLogContext& /*context*/, const QString& message) {
    static QString warnings;
    if (type != QtFatalMsg) {
        warnings += message + '\n';
        return;
    }
    std::cerr << "opscope: cannot open the window; check that a display is available. Subcommands need no "
                 "display; see `opscope --help`. Qt reported:\n"
              << warnings.toStdString();
    std::_Exit(Failure);
}

}  // namespace

ExitStatus runWindowCommand(const Options& options, const ExecutionContext& /*context*/) {
    if (!options.model.empty() && !std::filesystem::exists(options.model))
        fail("\"{}\" is neither a command nor a file; see `opscope --help`", options.model.string());
    if (!options.otherPath.empty() && !std::filesystem::exists(options.otherPath))
        fail("the file to compare with, \"{}\", does not exist", options.otherPath.string());

    std::string program = "opscope";
    std::array<char*, 2> arguments{program.data(), nullptr};
    int argumentCount = 1;
    const QtMessageHandler previousHandler = qInstallMessageHandler(exitOnFatal);
    const QApplication application(argumentCount, arguments.data());
    qInstallMessageHandler(previousHandler);

    if (!options.otherPath.empty()) {
        CompareWindow comparison([options] { return options.openSession(); },
                                 [options] { return CompareRequest{options.otherPath}; });
        comparison.show();
        QApplication::exec();
        return comparison.comparison() ? Success : Failure;
    }
    MainWindow window;
    // The window shows the load error; also print it to stderr for terminal users.
    ExitStatus status = Success;
    QObject::connect(&window.workspace(), &Workspace::failed, &window, [&](const QString& message) {
        if (options.model.empty() || window.workspace().document()) return;
        std::cerr << "opscope: " << message.toStdString() << '\n';
        status = Failure;
    });
    QObject::connect(&window.workspace(), &Workspace::modelChanged, &window, [&] { status = Success; });
    if (!options.model.empty()) window.workspace().open(options.model, false, options.allowsNewerOpset);
    window.show();
    QApplication::exec();
    return status;
}

}  // namespace opscope::app
