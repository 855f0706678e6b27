#include "core/ops/attributes.h"

namespace opscope::ops {

const AttributeValue* Attributes::findValue(std::string_view name) {
    for (std::size_t index = 0; index < node_.attributes.size(); ++index) {
        if (node_.attributes[index].name != name) continue;
        isRead_[index] = true;
        return &node_.attributes[index].value;
    }
    return nullptr;
}

Index Attributes::getInt(std::string_view name, Index defaultValue) {
    return find<Index>(name).value_or(defaultValue);
}

bool Attributes::getBool(std::string_view name, bool defaultValue) {
    return getInt(name, defaultValue ? 1 : 0) != 0;
}

float Attributes::getFloat(std::string_view name, float defaultValue) {
    return find<float>(name).value_or(defaultValue);
}

std::string Attributes::getString(std::string_view name, std::string_view defaultValue) {
    return find<std::string>(name).value_or(std::string(defaultValue));
}

std::vector<Index> Attributes::getInts(std::string_view name) {
    return find<std::vector<Index>>(name).value_or(std::vector<Index>{});
}

std::vector<float> Attributes::getFloats(std::string_view name) {
    return find<std::vector<float>>(name).value_or(std::vector<float>{});
}

std::vector<std::string> Attributes::getStrings(std::string_view name) {
    return find<std::vector<std::string>>(name).value_or(std::vector<std::string>{});
}

ElementType Attributes::getElementType(std::string_view name, ElementType defaultValue) {
    const Index code = getInt(name, 0);
    if (code == 0) return defaultValue;
    const ElementType type = toElementType(code);
    if (type == ElementType::Undefined)
        fail("the attribute \"{}\" is {}, which is not a known element type", name, code);
    return type;
}

int Attributes::getEnumIndex(std::string_view name, std::initializer_list<std::string_view> choices) {
    const std::string text = getString(name, "");
    if (text.empty()) return 0;
    const auto* match = std::ranges::find(choices, text);
    if (match == choices.end())
        fail("the attribute \"{}\" is \"{}\", but must be one of: {}", name, text,
             joinText(choices, ", ", std::identity{}));
    return static_cast<int>(match - choices.begin());
}

void Attributes::requireAllRead() const {
    for (std::size_t index = 0; index < isRead_.size(); ++index)
        if (!isRead_[index])
            fail("the attribute \"{}\" is not supported at opset {}", node_.attributes[index].name, node_.opset);
}

void Attributes::throwKindMismatch(std::string_view name, const AttributeValue& actual, std::size_t expectedKind) {
    constexpr auto kindNames = std::to_array<std::string_view>(
        {"an integer", "a float", "a string", "a list of integers", "a list of floats", "a list of strings", "a tensor",
         "a graph", "a type", "of an unsupported kind"});
    static_assert(kindNames.size() == std::variant_size_v<AttributeValue>);
    fail("the attribute \"{}\" is {}, but must be {}", name, kindNames[actual.index()], kindNames[expectedKind]);
}

}  // namespace opscope::ops
