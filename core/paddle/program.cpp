#include "core/paddle/program.h"

namespace opscope::paddle {
namespace {

struct ElementTypeEntry {
    Index code;
    std::string_view name;
    std::string_view shortName;
    ElementType type;
};

using enum ElementType;
constexpr auto elementTypeEntries = std::to_array<ElementTypeEntry>({
    {0, "bool", "bool", Bool},
    {1, "int16", "i16", Int16},
    {2, "int32", "i32", Int32},
    {3, "int64", "i64", Int64},
    {3, "int64", "index", Int64},
    {4, "float16", "f16", Float16},
    {5, "float32", "f32", Float32},
    {6, "float64", "f64", Float64},
    {20, "uint8", "ui8", UInt8},
    {21, "int8", "i8", Int8},
    {22, "bfloat16", "bf16", BFloat16},
    {23, "complex64", "c64", Complex64},
    {24, "complex128", "c128", Complex128},
    {32, "float8_e4m3fn", "f8e4m3fn", Float8E4M3FN},
    {33, "float8_e5m2", "f8e5m2", Float8E5M2},
    {36, "uint16", "ui16", UInt16},
    {37, "uint32", "ui32", UInt32},
    {38, "uint64", "ui64", UInt64},
    {19, "uint64", "ui64", UInt64},
});

}  // namespace

VariableId Program::addVariable(std::string name, BlockId block, ValueType type) {
    const auto id = static_cast<VariableId>(variables.size());
    variables.push_back({std::move(name), block, id, std::move(type)});
    return id;
}

bool isSameName(std::string_view first, std::string_view second) {
    constexpr char caseBit = 'a' ^ 'A';
    for (std::size_t firstIndex = 0, secondIndex = 0;; ++firstIndex, ++secondIndex) {
        while (firstIndex < first.size() && first[firstIndex] == '_') ++firstIndex;
        while (secondIndex < second.size() && second[secondIndex] == '_') ++secondIndex;
        if (firstIndex == first.size() || secondIndex == second.size())
            return firstIndex == first.size() && secondIndex == second.size();
        if ((first[firstIndex] | caseBit) != (second[secondIndex] | caseBit)) return false;
    }
}

const OpAttribute::Value* findAttribute(const Op& op, std::string_view name) {
    for (const OpAttribute& attribute : op.attributes)
        if (isSameName(attribute.name, name)) return &attribute.value;
    return nullptr;
}

ElementType decodeDtype(Index code) {
    const auto* entry = std::ranges::find(elementTypeEntries, code, &ElementTypeEntry::code);
    return entry == elementTypeEntries.end() ? Undefined : entry->type;
}

ElementType parseDtypeName(std::string_view name) {
    for (const ElementTypeEntry& entry : elementTypeEntries)
        if (entry.name == name || entry.shortName == name) return entry.type;
    return Undefined;
}

ValueType makeArrayType(ValueType itemType) {
    return {.kind = ValueType::Kind::Sequence, .containedType = std::make_shared<const ValueType>(std::move(itemType))};
}

}  // namespace opscope::paddle
