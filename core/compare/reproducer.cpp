#include "core/compare/reproducer.h"

#include "core/io/output_file.h"
#include "core/onnx/test_case_writer.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

void writeReproducer(const Culprit& culprit, const fs::path& directory) {
    Model model = culprit.extractedModel.plan->getModel();
    std::vector<Tensor> inputs;
    for (const ValueId input : model.getRequiredInputs())
        inputs.push_back(culprit.extractedModel.feeds.at(input).tensor());
    Value& output = model.values[model.getMainGraph().outputs.front()];
    Tensor expected = culprit.expected.tensor();
    if (const std::optional<Shape> shape = output.type.getStaticShape();
        shape && shape->getElementCount() == expected.size() && shape->rank() != expected.rank())
        expected = kernels::reshape(expected, *shape);
    if (isFloat(output.type.elementType) && isFloat(expected.type()))
        expected = kernels::cast(expected, output.type.elementType);
    // The output of a failing node has no known type.
    if (!output.type.dimensions) output.type = ValueType::makeTensorType(expected.type(), expected.shape());
    writeTestCase(model, inputs, {&expected, 1}, directory);
    const double scale =
        isNumberOrBool(expected.type())
            ? measureDifference(expected, kernels::makeZeroScalar(expected.type()).broadcastTo(expected.shape())).scale
            : 0;
    writeFile(directory / "data.json", formatText("{{\"rtol\": 0, \"atol\": {:g}}}\n", culprit.maxError * scale));
}

}  // namespace

void saveReproducer(const Culprit& culprit, const fs::path& directory) {
    if (!culprit.extractedModel.plan) fail("the culprit's nodes cannot be written as ONNX");
    writeDirectory(directory, [&](const fs::path& temporary) { writeReproducer(culprit, temporary); });
}

}  // namespace opscope
