#pragma once

#include "app/controllers/run_controller.h"
#include "views/graph/color_overlay.h"
#include "views/values/tensor_viewer.h"

namespace opscope::app {

/// Computes the inspection of one value and the graph's color overlay in the background.
class ValueController : public QObject {
    Q_OBJECT

public:
    explicit ValueController(RunController& runController);

    bool isBusy() const { return inspectJob_.isBusy() || overlayJob_.isBusy(); }
    /// If `iteration` is omitted, a subgraph value is shown as last computed.
    void inspect(const DocumentPtr& document, ValueId id, const std::optional<IterationPath>& iteration = {});
    void setColorMode(views::ColorMode colorMode);
    void updateOverlay();

signals:
    void inspected(const opscope::views::InspectionPtr& inspection);
    void valueUnavailable(const QString& reason);
    void overlayChanged(const opscope::views::ColorOverlayPtr& overlay);

private:
    RunController& runController_;
    views::ColorMode colorMode_ = views::ColorMode::Operator;
    views::JobTracker inspectJob_;
    views::JobTracker overlayJob_;
};

}  // namespace opscope::app
