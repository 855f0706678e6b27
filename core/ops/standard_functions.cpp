// Operators that run the function body of their ONNX schema. Real models spend little time in these.

#include <mutex>

#include "core/onnx/function_bodies.h"
#include "core/ops/registry.h"

namespace opscope::ops {
namespace {

/// Some bodies depend on their inputs' types and shapes, so the body for the latest call's types is cached.
class FunctionBodyCache {
public:
    explicit FunctionBodyCache(const Attributes& attributes)
        : model_(attributes.getModel()), node_(attributes.getNode()), compileGraph_(attributes.getGraphCompiler()) {
        if (!compileGraph_) fail("{} runs its function body, which requires a plan", node_.op);
    }

    GraphFunction getFunction(const std::vector<ValueType>& types) {
        const std::string signature = joinText(types, " ", [](const ValueType& type) { return toString(type); });
        const std::scoped_lock lock(mutex_);
        if (!function_ || signature != signature_)
            function_ = compileGraph_(expandSchemaFunction(model_, node_, types));
        signature_ = signature;
        return function_;
    }

private:
    const Model& model_;
    const Node& node_;
    GraphCompiler compileGraph_;
    std::mutex mutex_;
    std::string signature_;
    GraphFunction function_;
};

OpKernel prepareFunctionBody(Attributes& attributes) {
    verifyAgainstSchema(attributes.getModel(), attributes.getNode());
    for (const Attribute& attribute : attributes.getNode().attributes) attributes.ignore(attribute.name);
    return [cache = std::make_shared<FunctionBodyCache>(attributes)](OpContext& context) {
        std::vector<ValueType> types(context.getInputCount());
        std::vector<Tensor> presentInputs;
        for (Index index = 0; index < context.getInputCount(); ++index) {
            if (!context.hasInput(index)) continue;
            presentInputs.push_back(context.getInput(index));
            types[index] = ValueType::makeTensorType(presentInputs.back().type(), presentInputs.back().shape());
        }
        const std::vector<RuntimeValue> outputs = cache->getFunction(types)(presentInputs);
        auto output = outputs.begin();
        for (Index index = 0; index < context.getOutputCount(); ++index)
            if (context.hasOutput(index)) context.setOutput(index, *output++);
    };
}

}  // namespace

OperatorDefs getStandardFunctionOperators() {
    return {
        {"AffineGrid", 20, 2, Category::Other, Arithmetic | RunsFunctionBody, prepareFunctionBody},
        {"CenterCropPad", 18, 2, Category::DataMovement, AcceptsStrides | RunsFunctionBody, prepareFunctionBody},
        {"NegativeLogLikelihoodLoss", 12, 3, Category::Other, Arithmetic | RunsFunctionBody, prepareFunctionBody},
        {"SoftmaxCrossEntropyLoss", 12, 3, Category::Other, Arithmetic | RunsFunctionBody, prepareFunctionBody},
    };
}

}  // namespace opscope::ops
