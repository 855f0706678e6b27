#pragma once

#include <QWidget>

class QLabel;
class QListWidget;

namespace opscope::views {

/// The page shown while no model is open.
class StartPage : public QWidget {
    Q_OBJECT

public:
    explicit StartPage(QWidget* parent = nullptr);

    void setRecentFiles(const QStringList& paths);

signals:
    void openRequested();
    void exampleRequested();
    void fileSelected(const QString& path);

private:
    QLabel* recentTitle_;
    QListWidget* recentList_;
};

}  // namespace opscope::views
