#include "app/window/file_dialogs.h"

#include <QFileDialog>
#include <QRegularExpression>

namespace opscope::app {
namespace {

QFileDialog* makeDialog(QWidget* parent, const QString& title, const std::filesystem::path& siblingPath,
                        const QString& filter, const FileCallback& onSelected) {
    auto* dialog = new QFileDialog(parent, title, QFileInfo(siblingPath).absolutePath(), filter);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [onSelected](const QString& path) { onSelected(toPath(path)); });
    return dialog;
}

}  // namespace

std::filesystem::path toPath(const QString& path) {
    return QFile::encodeName(path).toStdString();
}

QDialog* showSaveDialog(QWidget* parent, const std::filesystem::path& siblingPath, const QString& name,
                        const QStringList& extensions, const FileCallback& onSelected) {
    QFileDialog* dialog = makeDialog(parent, QObject::tr("Save"), siblingPath,
                                     extensions.empty() ? QString() : "*." + extensions.join(";;*."), onSelected);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(extensions.value(0));
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                     [dialog](const QString& filter) { dialog->setDefaultSuffix(filter.mid(2)); });
    dialog->selectFile(QString(name).replace(QRegularExpression(R"([^\w-]+)"), "_").right(100) +
                       (extensions.empty() ? QString() : '.' + extensions[0]));
    dialog->open();
    return dialog;
}

QDialog* showOpenDialog(QWidget* parent, const std::filesystem::path& siblingPath, const QString& filter,
                        const FileCallback& onSelected) {
    QFileDialog* dialog =
        makeDialog(parent, QObject::tr("Open"), siblingPath, filter + QObject::tr(";;All files (*)"), onSelected);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
    return dialog;
}

}  // namespace opscope::app
