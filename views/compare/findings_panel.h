#pragma once

#include <QTabWidget>

#include "core/compare/comparison.h"

class QListWidget;

namespace opscope::views {

class RowTable;

/// Lists the culprits, the tensor pairs, and the errors caused by reduced precision.
class FindingsPanel : public QTabWidget {
    Q_OBJECT

public:
    explicit FindingsPanel(QWidget* parent = nullptr);

    void setComparison(std::shared_ptr<const Comparison> comparison);
    /// A `pair` of -1 clears the selection.
    void setCurrentPair(int pair);
    /// Returns the selected culprit, or else the first one. Returns null if there are no culprits.
    const Culprit* currentCulprit() const;

signals:
    void pairSelected(int pair);
    void nodeSelected(int runIndex, opscope::NodeId node);

private:
    std::shared_ptr<const Comparison> comparison_;
    QListWidget* culprits_;
    RowTable* pairs_;
    RowTable* layers_;
    RowTable* ranges_;
};

}  // namespace opscope::views
