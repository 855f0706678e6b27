#include "core/compare/node_differences.h"

#include <cmath>
#include <map>

#include "core/compare/difference.h"
#include "core/compare/samples.h"
#include "core/tensor_io/statistics.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

using Kind = NodeDifference::Kind;

constexpr Index maxListedElements = 8;

bool areClose(double first, double second, double tolerance) {
    // Mask values and unbounded limits are arbitrary numbers of large magnitude.
    constexpr double minMaskMagnitude = 1e4;
    return first == second || std::abs(first - second) <= tolerance * std::abs(first) ||
           (first <= -minMaskMagnitude && second <= -minMaskMagnitude) || std::min(first, second) > 1e30;
}

bool areAttributesEqual(const AttributeValue& first, const AttributeValue& second, double tolerance) {
    if (first.index() != second.index()) return false;
    return std::visit(
        [&]<typename T>(const T& lhs) {
            const T& rhs = std::get<T>(second);
            if constexpr (std::is_same_v<T, float>)
                return areClose(lhs, rhs, tolerance);
            else if constexpr (std::is_same_v<T, WeightPtr>)
                return describeConstantDifference(lhs->getTensor(), rhs->getTensor(), "", "", tolerance).empty();
            else if constexpr (std::equality_comparable<T>)
                return lhs == rhs;
            else
                return true;
        },
        first);
}

std::string formatElementList(const Tensor& tensor) {
    const Tensor dense = kernels::toContiguous(tensor);
    std::string text;
    for (Index index = 0; index < dense.size(); ++index) text += (index > 0 ? "," : "") + formatElement(dense, index);
    return dense.size() == 1 ? text : "[" + text + "]";
}

}  // namespace

std::vector<std::pair<std::string, Tensor>> listRearrangements(const Tensor& weight) {
    std::vector<std::pair<std::string, Tensor>> rearrangements;
    const Index rank = weight.rank();
    const auto swapAxes = [&](Index first, Index second) {
        return weight.permute(Shape::makeAxes(rank).withValue(first, second).withValue(second, first));
    };
    if (rank >= 2)
        rearrangements.emplace_back(rank == 2 ? "transposed" : "transposed in its last two axes",
                                    swapAxes(rank - 2, rank - 1));
    if (rank >= 3) rearrangements.emplace_back("transposed in its first two axes", swapAxes(0, 1));
    if (rank >= 4)
        rearrangements.emplace_back("flipped in height and width",
                                    kernels::flip(kernels::flip(weight, rank - 1), rank - 2));
    for (Index axis = 0; axis < rank; ++axis) {
        const bool isColorAxis = weight.shape()[axis] == 3 && (axis == 1 || weight.size() == 3);
        if (weight.shape()[axis] > 1)
            rearrangements.emplace_back(isColorAxis ? "flipped along the channel axis (RGB/BGR swap)"
                                                    : formatText("flipped along axis {}", axis),
                                        kernels::flip(weight, axis));
    }
    return rearrangements;
}

std::string describeConstantDifference(const Tensor& first, const Tensor& second, std::string_view firstLabel,
                                       std::string_view secondLabel, double tolerance) {
    const bool areNumeric = isNumberOrBool(first.type()) && isNumberOrBool(second.type());
    const double limit = isFloat(first.type()) ? tolerance : 0;
    const bool haveSameShape = haveSameSqueezedShape(first.shape(), second.shape());
    if (areNumeric && first.size() == 1 && haveSameShape &&
        areClose(kernels::toDoubles(first)[0], kernels::toDoubles(second)[0], limit))
        return "";
    const Difference difference = measureDifference(first, second, {.relative = limit, .scaleRelative = limit / 100});
    if (haveSameShape && difference.isComparable && difference.mismatchCount == 0) return "";
    if (std::max(first.size(), second.size()) <= maxListedElements)
        return formatText("is {} in {} and {} in {}", formatElementList(first), firstLabel, formatElementList(second),
                          secondLabel);
    for (const auto& [text, rearranged] : listRearrangements(first))
        if (areNumeric && rearranged.shape() == second.shape() &&
            computeSampleDistance(sampleElements(rearranged), sampleElements(second)) <= limit &&
            measureDifference(rearranged, second).getError() <= limit)
            return formatText("is {} in {}", text, secondLabel);
    if (!haveSameShape || !difference.isComparable || first.type() != second.type())
        return formatText("is {} in {} and {} in {}", describe(first), firstLabel, describe(second), secondLabel);
    if (difference.cosine > 1 - 1e-9 && difference.mismatchCount > difference.elementCount / 2) {
        const auto computeRms = [](const Statistics& statistics) {
            return std::hypot(statistics.mean, statistics.standardDeviation);
        };
        return formatText("is {:.4g} times as large in {}",
                          computeRms(computeStatistics(second)) / computeRms(computeStatistics(first)), secondLabel);
    }
    return formatText("differs in {} of {} elements, by up to {:.3g} at {}", difference.mismatchCount,
                      difference.elementCount, difference.maxAbsolute, toString(difference.maxAbsoluteCoordinates));
}

std::vector<NodeDifference> findNodeDifferences(const LabeledNode& first, const LabeledNode& second, double tolerance) {
    const auto formatBoth = [&](const std::string& lhs, const std::string& rhs) {
        return formatText("is {} in {} and {} in {}", lhs, first.label, rhs, second.label);
    };
    if (first.getNode().op != second.getNode().op)
        return {{Kind::Operator, "the operator " + formatBoth(first.getNode().op, second.getNode().op)}};
    std::vector<NodeDifference> differences;
    std::map<std::string, std::array<const AttributeValue*, 2>> attributes;
    for (const Attribute& attribute : first.getNode().attributes) attributes[attribute.name][0] = &attribute.value;
    for (const Attribute& attribute : second.getNode().attributes) attributes[attribute.name][1] = &attribute.value;
    for (const auto& [name, values] : attributes) {
        const auto [lhs, rhs] = values;
        if (lhs && rhs && areAttributesEqual(*lhs, *rhs, tolerance)) continue;
        const bool areFloats = lhs && rhs && std::holds_alternative<float>(*lhs);
        differences.push_back(
            {areFloats ? Kind::FloatAttribute : Kind::Attribute,
             formatText("the attribute {} {}", name,
                        formatBoth(lhs ? formatAttribute(*lhs) : "omitted", rhs ? formatAttribute(*rhs) : "omitted"))});
    }
    for (std::size_t inputIndex = 0;
         inputIndex < std::max(first.getNode().inputs.size(), second.getNode().inputs.size()); ++inputIndex) {
        const auto findInput = [&](const LabeledNode& labeledNode) {
            return inputIndex < labeledNode.getNode().inputs.size() && labeledNode.getNode().inputs[inputIndex] != noId
                       ? &labeledNode.model.values[labeledNode.getNode().inputs[inputIndex]]
                       : nullptr;
        };
        const Value* lhs = findInput(first);
        const Value* rhs = findInput(second);
        if (!lhs != !rhs)
            differences.push_back(
                {Kind::Inputs, formatText("input {} is omitted in {}", inputIndex, lhs ? second.label : first.label),
                 inputIndex});
        if (!lhs || !rhs || !lhs->weight || !rhs->weight || lhs->weight == rhs->weight ||
            !lhs->weight->getError().empty() || !rhs->weight->getError().empty())
            continue;
        if (const std::string text = describeConstantDifference(lhs->weight->getTensor(), rhs->weight->getTensor(),
                                                                first.label, second.label, tolerance);
            !text.empty())
            differences.push_back({Kind::Weight, formatText("the weight \"{}\" {}", lhs->name, text), inputIndex});
    }
    return differences;
}

}  // namespace opscope
