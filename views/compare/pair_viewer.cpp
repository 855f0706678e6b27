#include "views/compare/pair_viewer.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "views/values/tensor_viewer.h"

namespace opscope::views {
namespace {

RuntimeValue computeDifference(const RuntimeValue& first, const RuntimeValue& second) {
    const auto isNumericTensor = [](const RuntimeValue& value) {
        return value.isTensor() && isNumberOrBool(value.tensor().type());
    };
    if (!isNumericTensor(first) || !isNumericTensor(second) || first.tensor().size() != second.tensor().size())
        return {};
    const ElementType type = kernels::getWidenedType(first.tensor().type()) == ElementType::Float32 &&
                                     second.tensor().type() != ElementType::Float64
                                 ? ElementType::Float32
                                 : ElementType::Float64;
    return kernels::cast(kernels::reshape(second.tensor(), first.tensor().shape()), type) -
           kernels::cast(first.tensor(), type);
}

}  // namespace

PairViewer::PairViewer(QWidget* parent) : QSplitter(parent) {
    setChildrenCollapsible(false);
    for (TensorViewer*& viewer : viewers_) {
        viewer = new TensorViewer(TensorViewer::Role::Compared, this);
        viewer->hide();
        connect(viewer, &TensorViewer::saveRequested, this, &PairViewer::saveRequested);
        connect(viewer, &TensorViewer::viewStateChanged, this, [this, source = viewer] {
            for (TensorViewer* otherViewer : viewers_)
                if (otherViewer != source) otherViewer->copyViewState(*source);
        });
    }
}

void PairViewer::setPair(const std::shared_ptr<const Comparison>& comparison, int pair) {
    inspectJob_.start([=, this](const ExecutionContext& context) {
        std::array<InspectionPtr, 3> inspections;
        std::array<RuntimeValue, 3> values;
        for (int runIndex = 0; runIndex < 2 && pair >= 0; ++runIndex)
            values[runIndex] = comparison->getPairValue(comparison->pairs[pair], runIndex);
        values[2] = computeDifference(values[0], values[1]);
        for (int index = 0; index < 3; ++index) {
            if (!values[index] || flattenTensors(values[index]).empty()) continue;
            const std::string name =
                index == 2
                    ? "B − A"
                    : formatText("{}: {}", comparison->runs[index].label,
                                 comparison->runs[index].getModel().values[comparison->pairs[pair].values[index]].name);
            inspections[index] =
                std::make_shared<const Inspection>(inspectValue(name, values[index], context.stopToken));
        }
        return [this, inspections] {
            for (std::size_t index = 0; index < inspections.size(); ++index) {
                viewers_[index]->setInspection(inspections[index]);
                viewers_[index]->setVisible(inspections[index] != nullptr);
            }
        };
    });
}

}  // namespace opscope::views
