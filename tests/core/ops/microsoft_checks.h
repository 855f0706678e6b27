#pragma once

#include "core/shapes/inference.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"

namespace opscope::test {

/// Checks a com.microsoft operator's outputs and inferred shapes against `expected`, with its operands first as graph
/// inputs and then as weights. Returns the first difference, or an empty string.
inline std::string checkMicrosoftNode(const std::string& op, const std::vector<Tensor>& inputs,
                                      const std::vector<AttributeArgument>& attributes,
                                      const std::vector<Tensor>& expected) {
    for (const bool usesWeights : {false, true}) {
        Builder model;
        model.import("com.microsoft", 1);
        std::vector<Symbol> symbols;
        std::vector<RuntimeValue> feeds;
        for (const Tensor& input : inputs) {
            if (!input || usesWeights) {
                symbols.push_back(input ? model.constant(input) : Symbol{});
                continue;
            }
            symbols.push_back(model.input(formatText("input_{}", symbols.size()),
                                          ValueType::makeTensorType(input.type(), input.shape())));
            feeds.emplace_back(input);
        }
        for (const Symbol output : model.node("com.microsoft." + op, symbols, std::ssize(expected), attributes))
            model.output(output);
        const PlanPtr plan = buildPlan(model);
        const std::vector<ValueType> types = inferTypes(plan->getModel());
        // A prepacked weight is cached on its second use, so the third run reads the cache.
        for (int repeat = 0; repeat < (usesWeights ? 3 : 1); ++repeat) {
            const std::vector<RuntimeValue> outputs = computeOutputs(plan, feeds);
            for (std::size_t index = 0; index < expected.size(); ++index) {
                const Tensor actual = outputs[index].tensor();
                if (const std::string difference = compareTensors(actual, expected[index], 2e-5); !difference.empty())
                    return formatText("{} output {}: {}", op, index, difference);
                const std::string inferred = toString(types[plan->getModel().getMainGraph().outputs[index]]);
                if (!op.ends_with("Attention") && inferred != describe(actual))
                    return formatText("{} output {} is {}, but {} was inferred", op, index, describe(actual), inferred);
            }
        }
    }
    return "";
}

/// Runs a node that is expected to fail, and returns the error message without the node's label.
inline std::string getMicrosoftError(const std::string& op, const std::vector<RuntimeValue>& inputs,
                                     const std::vector<AttributeArgument>& attributes) {
    const std::string error = captureError([&] { runNode("com.microsoft." + op, inputs, 1, attributes, 1); });
    const std::size_t labelEnd = error.find("\": ");
    return labelEnd == std::string::npos ? error : error.substr(labelEnd + 3);
}

inline Tensor makeRandomIntegers(Random& random, ElementType type, const Shape& shape, Index min, Index max) {
    return generateTensor(type, shape,
                          [&](const Shape& /*index*/) { return static_cast<double>(random.nextInt(min, max)); });
}

/// Packs the last axis into bytes, least significant bit first.
inline Tensor packBitFields(const Tensor& codes, Index bits) {
    const Index lastAxis = codes.rank() - 1;
    const Index count = codes.shape().back();
    return generateTensor(
        ElementType::UInt8, codes.shape().withValue(lastAxis, ceilDiv(count * bits, 8)), [&](const Shape& index) {
            Index byte = 0;
            for (Index bit = index.back() * 8; bit < std::min(index.back() * 8 + 8, count * bits); ++bit)
                byte |= (static_cast<Index>(getElement(codes, index.withValue(lastAxis, bit / bits))) >> bit % bits & 1)
                        << bit % 8;
            return static_cast<double>(byte);
        });
}

}  // namespace opscope::test
