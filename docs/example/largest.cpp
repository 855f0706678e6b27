// Prints the maximum of each float32 node output of a model. Usage: largest MODEL [INPUTS.npz]

#include <iostream>

#include <opscope/opscope.h>

int main(int argumentCount, char** arguments) try {
    using namespace opscope;
    const Session session(argumentCount > 1 ? arguments[1] : "model.onnx");
    const NamedValues inputs = argumentCount > 2 ? loadValues(arguments[2]) : session.sampleInputs();
    for (const auto& [name, value] : session.trace(inputs)) {
        if (!value.isTensor() || value.tensor().type() != ElementType::Float32) continue;
        const std::span elements(value.tensor().data<float>(), value.tensor().size());
        if (!elements.empty()) std::cout << name << ": " << std::ranges::max(elements) << '\n';
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
