#include "core/paddle/signature.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace opscope::paddle {

Signature::Signature(std::string_view text) {
    Parameters* section = &operands_;
    for (std::string_view token : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
        if (token == ";" || token == ">") {
            section = token == ";" ? &attributes_ : &results_;
            continue;
        }
        Parameter& parameter = section->emplace_back();
        parameter.isIgnored = absl::ConsumePrefix(&token, "-");
        parameter.names = absl::StrSplit(token, '|');
    }
}

std::vector<std::size_t> Signature::findSlotIndices(const Parameters& parameters, const std::vector<Slot>& opSlots,
                                                    std::string_view name) {
    std::vector<std::size_t> indices;
    const auto addMatchingSlots = [&](std::string_view slotName) {
        for (std::size_t index = 0; index < opSlots.size(); ++index)
            if (isSameName(opSlots[index].name, slotName)) indices.push_back(index);
    };
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        if (parameters[index].names[0] != name) continue;
        if (index < opSlots.size() && opSlots[index].name.empty() && !opSlots[index].variables.empty())
            indices.push_back(index);
        std::for_each(parameters[index].names.begin() + 1, parameters[index].names.end(), addMatchingSlots);
    }
    addMatchingSlots(name);
    return indices;
}

std::vector<std::size_t> Signature::findInputSlots(const Op& op, std::string_view name) const {
    return findSlotIndices(operands_, op.inputs, name);
}

const Slot* Signature::findOutputSlot(const Op& op, std::string_view name) const {
    const std::vector<std::size_t> indices = findSlotIndices(results_, op.outputs, name);
    return indices.empty() ? nullptr : &op.outputs[indices[0]];
}

const OpAttribute::Value* Signature::findAttributeValue(const Op& op, std::string_view name) const {
    if (const OpAttribute::Value* match = findAttribute(op, name)) return match;
    for (const Parameters* section : {&operands_, &attributes_})
        for (const Parameter& parameter : *section)
            for (std::size_t index = 1; index < parameter.names.size() && parameter.names[0] == name; ++index)
                if (const OpAttribute::Value* match = findAttribute(op, parameter.names[index])) return match;
    return nullptr;
}

std::string Signature::getSlotRole(const Op& op, std::size_t slot, bool isInput) const {
    const std::string& slotName = (isInput ? op.inputs : op.outputs)[slot].name;
    const Parameters& parameters = isInput ? operands_ : results_;
    if (!slotName.empty()) return slotName;
    return slot < parameters.size() ? std::string(parameters[slot].names[0]) : std::to_string(slot);
}

bool Signature::isInputIgnored(const Op& op, std::size_t input) const {
    return std::ranges::any_of(operands_, [&](const Parameter& operand) {
        return operand.isIgnored && std::ranges::count(findInputSlots(op, operand.names[0]), input) > 0;
    });
}

}  // namespace opscope::paddle
