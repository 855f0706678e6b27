#include "app/controllers/search_controller.h"

namespace opscope::app {

using namespace views;

SearchController::SearchController(QObject* parent) : QObject(parent) {
    connect(&searchJob_, &JobTracker::failed, this,
            [this](const QString& error) { emit searchFinished(document_, nullptr, error); });
}

void SearchController::setDocument(DocumentPtr document) {
    document_ = std::move(document);
    index_ = std::async(std::launch::deferred, [indexedDocument = document_] {
        return SearchIndex(indexedDocument->getModel(), indexedDocument->getAnalysis().types);
    });
    emit searchFinished(document_, nullptr, {});
    // Even an empty query builds the index, so that the index is ready for the first keystroke.
    search(query_);
}

void SearchController::search(const QString& query) {
    query_ = query;
    if (!document_) {
        searchJob_.discard();
        return;
    }
    searchJob_.start([this, index = index_, text = query.trimmed().toStdString()](const ExecutionContext& /*context*/) {
        const Hits hits = std::make_shared<const std::vector<SearchHit>>(index.get().find(text));
        return [this, result = text.empty() ? nullptr : hits] { emit searchFinished(document_, result, {}); };
    });
}

}  // namespace opscope::app
