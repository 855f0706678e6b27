#include "core/compare/variants.h"

#include "core/compare/node_differences.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"

namespace opscope {
namespace {

/// Each variant costs one run of the extracted model.
constexpr std::size_t maxVariants = 48;

struct ModelVariant {
    std::string text;
    std::function<void(Model&)> apply;
};

const AttributeValue* findAttribute(const Node& node, std::string_view name) {
    const auto match = std::ranges::find(node.attributes, name, &Attribute::name);
    return match == node.attributes.end() ? nullptr : &match->value;
}

std::vector<Attribute> listCommonAlternatives(const Node& node) {
    std::vector<Attribute> alternatives;
    const auto addStrings = [&](const char* name, std::initializer_list<const char*> choices) {
        for (const char* choice : choices) alternatives.push_back({name, std::string(choice)});
    };
    const auto addIntegers = [&](const char* name, std::initializer_list<Index> choices) {
        for (const Index choice : choices) alternatives.push_back({name, choice});
    };
    if (node.op == "Resize") {
        addStrings("coordinate_transformation_mode",
                   {"half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"});
        addStrings("nearest_mode", {"floor", "round_prefer_floor", "round_prefer_ceil", "ceil"});
        addStrings("mode", {"nearest", "linear", "cubic"});
    }
    if (node.op == "MaxPool" || node.op == "AveragePool") addIntegers("ceil_mode", {0, 1});
    if (node.op == "AveragePool") addIntegers("count_include_pad", {0, 1});
    if (node.op == "Softmax" || node.op == "LogSoftmax") addIntegers("axis", {-1, 0, 1, 2});
    if (node.op == "Gemm") addIntegers("transB", {0, 1});
    if (node.op == "Gelu") addStrings("approximate", {"none", "tanh"});
    if (node.op == "Pad") addStrings("mode", {"constant", "reflect", "edge"});
    if (findAttribute(node, "auto_pad")) addStrings("auto_pad", {"SAME_UPPER", "SAME_LOWER"});
    if (const auto* pads = std::get_if<std::vector<Index>>(findAttribute(node, "pads"))) {
        std::vector<Index> swapped = *pads;
        std::ranges::rotate(swapped, swapped.begin() + std::ssize(swapped) / 2);
        alternatives.push_back({"pads", swapped});
    }
    return alternatives;
}

void addAttributeVariants(const Model& model, NodeId id, const Model* reference, std::vector<ModelVariant>& variants) {
    const Node& node = model.nodes[id];
    std::vector<Attribute> alternatives;
    for (const Node& counterpart : reference ? reference->nodes : std::vector<Node>())
        if (counterpart.op == node.op && counterpart.getSubgraphs().empty())
            std::ranges::copy(counterpart.attributes, std::back_inserter(alternatives));
    std::ranges::copy(listCommonAlternatives(node), std::back_inserter(alternatives));
    for (const Attribute& attribute : alternatives) {
        const AttributeValue* current = findAttribute(node, attribute.name);
        const std::string valueText = formatAttribute(attribute.value);
        const std::string text = formatText("{} = {} instead of {} in {}", attribute.name, valueText,
                                            current ? formatAttribute(*current) : "the default", node.op);
        if ((current && formatAttribute(*current) == valueText) ||
            std::ranges::count(variants, text, &ModelVariant::text) > 0)
            continue;
        variants.push_back({text, [id, attribute](Model& changed) {
                                std::erase_if(changed.nodes[id].attributes, [&](const Attribute& existing) {
                                    return existing.name == attribute.name;
                                });
                                changed.nodes[id].attributes.push_back(attribute);
                            }});
    }
}

}  // namespace

std::string findMatchingVariant(const ExtractedModel& extracted, const Model* reference,
                                FunctionRef<bool(const RuntimeValue&)> isMatch) {
    const Model& model = extracted.plan->getModel();
    std::vector<ModelVariant> variants;
    for (const NodeId id : model.getMainGraph().nodes) addAttributeVariants(model, id, reference, variants);
    for (const ValueId id : model.getMainGraph().initializers) {
        const Value& value = model.values[id];
        if (value.weight->getShape().rank() < 2) continue;
        for (const auto& [text, rearranged] : listRearrangements(value.weight->getTensor()))
            variants.push_back({formatText("the weight \"{}\" {}", value.name, text), [id, rearranged](Model& changed) {
                                    changed.values[id].weight =
                                        std::make_shared<const Weight>(kernels::toContiguous(rearranged));
                                }});
    }
    for (const ModelVariant& variant : std::span(variants).first(std::min(variants.size(), maxVariants))) {
        Model changed = model;
        variant.apply(changed);
        if (isMatch(ExtractedModel{std::make_shared<const Plan>(std::move(changed)), extracted.feeds}.computeOutput()))
            return variant.text;
    }
    for (const auto& [input, value] : extracted.feeds) {
        for (Index axis = 1; value.isTensor() && value.tensor().rank() == 4 && axis < 4; axis += 2) {
            if (value.tensor().shape()[axis] != 3) continue;
            ExtractedModel swapped = extracted;
            swapped.feeds[input] = kernels::flip(value.tensor(), axis);
            if (isMatch(swapped.computeOutput())) return "the input's channels reversed (RGB/BGR swap)";
        }
    }
    return "";
}

}  // namespace opscope
