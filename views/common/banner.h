#pragma once

#include <QFrame>

class QLabel;
class QToolButton;

namespace opscope::views {

/// Shows an error or a prompt across the top of the window. Unlike a modal dialog, does not block inspection.
class Banner : public QFrame {
public:
    explicit Banner(QWidget* parent = nullptr);

    void showError(const QString& message);
    /// Shows `message` with a button that triggers `action`.
    void showAction(const QString& message, QAction* action);

private:
    void showMessage(const QString& message, const char* color);

    QLabel* message_;
    QToolButton* button_;
};

}  // namespace opscope::views
