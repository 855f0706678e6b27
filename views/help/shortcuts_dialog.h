#pragma once

#include <QDialog>

class QMenuBar;

namespace opscope::views {

/// Lists the shortcuts of all menu actions, and the graph view's mouse and keyboard controls.
class ShortcutsDialog : public QDialog {
    Q_OBJECT

public:
    ShortcutsDialog(const QMenuBar& menuBar, QWidget* parent);
};

}  // namespace opscope::views
