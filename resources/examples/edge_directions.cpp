// Writes the example model: a small convolutional network that classifies the dominant edge direction of an image. The
// weights come from formulas instead of training, so each node's output is interpretable.

#include <cmath>
#include <iostream>
#include <numbers>

#include "core/graph/builder.h"
#include "core/onnx/writer.h"

namespace {

using namespace opscope;

constexpr Index directionCount = 4;
/// Each direction has two filters: dark to light, and light to dark.
constexpr Index filterCount = 2 * directionCount;

/// Returns the Sobel kernel rotated in steps of 45 degrees.
std::vector<float> makeSobelWeights() {
    std::vector<float> weights;
    for (int filter = 0; filter < filterCount; ++filter) {
        const double angle = filter * std::numbers::pi / directionCount;
        for (int y = -1; y <= 1; ++y)
            for (int x = -1; x <= 1; ++x)
                weights.push_back(static_cast<float>(std::round(x * (2 - std::abs(y)) * std::cos(angle) * 100 +
                                                                y * (2 - std::abs(x)) * std::sin(angle) * 100) /
                                                     100));
    }
    return weights;
}

std::vector<float> makeClassifierWeights() {
    std::vector<float> weights(directionCount * filterCount);
    for (Index filter = 0; filter < filterCount; ++filter) weights[filter % directionCount * filterCount + filter] = 2;
    return weights;
}

Model buildEdgeDirectionModel() {
    Builder model;
    const auto addWeight = [&](const char* name, const Shape& shape, const std::vector<float>& values) {
        return model.constant(shape, values).named(name);
    };
    const Symbol image = model.input("image", ElementType::Float32, {1, 3, 32, 32});
    const Symbol gray = model("Conv", {image, addWeight("luma", {1, 3, 1, 1}, {0.299F, 0.587F, 0.114F})}).named("grey");
    const Symbol gradients =
        model("Conv", {gray, addWeight("sobel", {filterCount, 1, 3, 3}, makeSobelWeights())}, {{"pads", {1, 1, 1, 1}}})
            .named("gradients");
    const Symbol edges = model("Relu", {gradients}).named("edges");
    const Symbol pooled = model("MaxPool", {edges}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}}).named("strongest");
    const Symbol boxFilter = addWeight("box", {filterCount, 1, 3, 3}, std::vector<float>(filterCount * 9, 1.F / 9));
    const Symbol smoothed =
        model("Conv", {pooled, boxFilter}, {{"group", filterCount}, {"pads", {1, 1, 1, 1}}}).named("nearby");
    const Symbol energy = model("GlobalAveragePool", {(pooled + smoothed).named("supported")}).named("energy");
    const Symbol features = model("Flatten", {energy}).named("features");
    const Symbol scores =
        model("Gemm", {features, addWeight("votes", {directionCount, filterCount}, makeClassifierWeights())},
              {{"transB", 1}})
            .named("scores");
    model.output("direction", model("Softmax", {scores}),
                 ValueType::makeTensorType(ElementType::Float32, {1, directionCount}));

    Model result = model.finish();
    result.metadata.emplace_back("labels", "vertical, rising, horizontal, falling");
    return result;
}

}  // namespace

int main(int argumentCount, char** arguments) {
    try {
        if (argumentCount != 2) throw std::invalid_argument("usage: make_example OUTPUT.onnx");
        saveOnnx(buildEdgeDirectionModel(), arguments[1]);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 2;
    }
}
