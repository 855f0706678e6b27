#pragma once

#include <QWidget>

#include "views/graph/highlights.h"

class QLabel;
class QLineEdit;
class QTableView;

namespace opscope::views {

class HitsModel;

/// A search field above a list of hits. Selecting a hit selects its node.
class FindPanel : public QWidget {
    Q_OBJECT

public:
    explicit FindPanel(QWidget* parent = nullptr);

    QString query() const;
    void setQuery(const QString& query);
    void focusQuery();
    /// `error` is non-empty if the query is invalid.
    void showHits(const DocumentPtr& document, const Hits& hits, const QString& error);
    /// Selects the next hit if `direction` is 1, or the previous hit if -1. Wraps around.
    void selectNextHit(int direction);

signals:
    void queryChanged(const QString& query);
    void selectionRequested(const opscope::views::Selection& selection);
    void dismissed();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QLineEdit* queryEdit_;
    QLabel* countLabel_;
    HitsModel* model_;
    QTableView* table_;
};

}  // namespace opscope::views
