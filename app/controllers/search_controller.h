#pragma once

#include <future>

#include "views/common/job_tracker.h"
#include "views/graph/highlights.h"

namespace opscope::app {

/// Searches the open model in the background.
class SearchController : public QObject {
    Q_OBJECT

public:
    explicit SearchController(QObject* parent = nullptr);

    /// Reruns the current query on `document`.
    void setDocument(DocumentPtr document);
    void search(const QString& query);
    bool isBusy() const { return searchJob_.isBusy(); }

signals:
    /// `hits` is null if the query is empty or `error` is set.
    void searchFinished(const opscope::DocumentPtr& document, const opscope::views::Hits& hits, const QString& error);

private:
    DocumentPtr document_;
    std::shared_future<SearchIndex> index_;
    QString query_;
    views::JobTracker searchJob_;
};

}  // namespace opscope::app
