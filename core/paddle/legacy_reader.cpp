#include <ranges>
#include <unordered_map>

#include <paddle_program.pb.h>

#include "core/paddle/program.h"
#include "kernels/tensor/error.h"

namespace opscope::paddle {
namespace {

enum class VariableKind : std::uint8_t { Dense = 7, Feed = 9, Fetch = 10, Array = 13, Reader = 15, Raw = 17 };
enum class AttributeKind : std::uint8_t {
    Int32,
    Float,
    String,
    Int32List,
    FloatList,
    StringList,
    Bool,
    BoolList,
    Block,
    Int64,
    BlockList,
    Int64List,
    DoubleList,
    Variable,
    VariableList,
    Double,
    Scalar,
    ScalarList
};

ValueType readTensorType(const wire::TensorType& type) {
    std::vector<Dimension> dimensions;
    for (const Index size : type.dims()) dimensions.emplace_back(std::max<Index>(size, -1));
    return {ValueType::Kind::Tensor, decodeDtype(type.element_type()), std::move(dimensions)};
}

template <typename T, typename List>
std::vector<T> copyRepeatedField(const List& list) {
    return {list.begin(), list.end()};
}

Index readInteger(const wire::Attribute::Scalar& scalar) {
    return scalar.has_bool_value() ? Index{scalar.bool_value()} : scalar.int_value();
}

OpAttribute::Value readScalars(const wire::Attribute& attribute) {
    std::vector<Index> integers;
    std::vector<double> floats;
    for (const wire::Attribute::Scalar& scalar : attribute.scalars()) {
        integers.push_back(readInteger(scalar));
        floats.push_back(scalar.has_float_value() ? scalar.float_value() : static_cast<double>(integers.back()));
    }
    if (std::ranges::any_of(attribute.scalars(), &wire::Attribute::Scalar::has_float_value)) return floats;
    return integers;
}

std::optional<OpAttribute::Value> readLegacyAttribute(const wire::Attribute& attribute) {
    switch (static_cast<AttributeKind>(attribute.kind())) {
        case AttributeKind::Int32: return Index{attribute.int32_value()};
        case AttributeKind::Int64: return Index{attribute.int64_value()};
        case AttributeKind::Float: return double{attribute.float_value()};
        case AttributeKind::Double: return attribute.double_value();
        case AttributeKind::String: return attribute.string_value();
        case AttributeKind::Bool: return attribute.bool_value();
        case AttributeKind::Int32List: return copyRepeatedField<Index>(attribute.int32_list());
        case AttributeKind::Int64List: return copyRepeatedField<Index>(attribute.int64_list());
        case AttributeKind::BoolList: return copyRepeatedField<Index>(attribute.bool_list());
        case AttributeKind::FloatList: return copyRepeatedField<double>(attribute.float_list());
        case AttributeKind::DoubleList: return copyRepeatedField<double>(attribute.double_list());
        case AttributeKind::StringList: return copyRepeatedField<std::string>(attribute.string_list());
        case AttributeKind::Scalar:
            if (attribute.scalar().has_float_value()) return attribute.scalar().float_value();
            return readInteger(attribute.scalar());
        case AttributeKind::ScalarList: return readScalars(attribute);
        default: return std::nullopt;
    }
}

class LegacyReader {
public:
    explicit LegacyReader(const wire::Program& file) : file_(file), isRead_(file.blocks_size()) {}

    Program read() && {
        program_.version = file_.version().number();
        readBlock(0);
        return std::move(program_);
    }

private:
    BlockId readBlock(int index) {
        if (index < 0 || index >= file_.blocks_size())
            fail("block index {} is out of range for a program with {} blocks", index, file_.blocks_size());
        if (isRead_[index]) fail("block {} belongs to two operators", index);
        if (scopes_.size() > maxBlockDepth) fail("blocks are nested more than {} deep", maxBlockDepth);
        isRead_[index] = true;
        const auto id = static_cast<BlockId>(program_.blocks.size());
        program_.blocks.emplace_back();
        scopes_.emplace_back();
        for (const wire::Variable& variable : file_.blocks(index).variables()) declareVariable(variable, id);
        std::vector<Op> ops;
        ops.reserve(file_.blocks(index).ops_size());
        for (const wire::Op& op : file_.blocks(index).ops()) ops.push_back(readOp(op));
        program_.blocks[id].ops = std::move(ops);
        scopes_.pop_back();
        return id;
    }

    void declareVariable(const wire::Variable& variable, BlockId block) {
        using enum VariableKind;
        const auto kind = static_cast<VariableKind>(variable.type().kind());
        const bool isPersistable =
            variable.is_persistable() && kind != Feed && kind != Fetch && kind != Reader && kind != Raw;
        ValueType type;
        if (kind == Dense) type = readTensorType(variable.type().dense().tensor());
        if (kind == Array) type = makeArrayType(readTensorType(variable.type().array().tensor()));
        // A weight is one variable, however many blocks declare it.
        auto& scope = isPersistable ? scopes_.front() : scopes_.back();
        if (scope.contains(variable.name())) return;
        scope[variable.name()] = program_.addVariable(variable.name(), isPersistable ? 0 : block, std::move(type));
        program_.variables.back().isPersistable = isPersistable;
        program_.variables.back().hasCheckedShape = variable.has_checked_shape();
    }

    VariableId findOrAddVariable(const std::string& name) {
        for (const auto& scope : scopes_ | std::views::reverse)
            if (const auto match = scope.find(name); match != scope.end()) return match->second;
        return scopes_.front()[name] = program_.addVariable(name, 0, {});
    }

    void addSlot(std::vector<Slot>& slotList, const std::string& name, const auto& variables) {
        if (variables.empty()) return;
        slotList.push_back({name});
        for (const std::string& variable : variables) slotList.back().variables.push_back(findOrAddVariable(variable));
    }

    Op readOp(const wire::Op& message) {
        Op op{.type = message.type()};
        for (const wire::Op::Slot& slot : message.inputs()) addSlot(op.inputs, slot.name(), slot.variables());
        for (const wire::Op::Slot& slot : message.outputs()) addSlot(op.outputs, slot.name(), slot.variables());
        for (const wire::Attribute& attribute : message.attributes()) {
            if (attribute.name() == "op_namescope") op.scope = attribute.string_value();
            // Skip framework metadata, such as Python call stacks.
            if (attribute.name().starts_with("op_")) continue;
            if (attribute.has_block()) op.blocks.push_back(readBlock(attribute.block()));
            if (attribute.has_variable()) addSlot(op.inputs, attribute.name(), std::span(&attribute.variable(), 1));
            addSlot(op.inputs, attribute.name(), attribute.variables());
            if (auto value = readLegacyAttribute(attribute))
                op.attributes.push_back({attribute.name(), std::move(*value)});
        }
        return op;
    }

    const wire::Program& file_;
    Program program_;
    std::vector<bool> isRead_;
    std::vector<std::unordered_map<std::string_view, VariableId>> scopes_;
};

}  // namespace

Program readLegacyProgram(const std::string& bytes) {
    google::protobuf::Arena arena;
    auto& file = *google::protobuf::Arena::Create<wire::Program>(&arena);
    if (!file.ParseFromString(bytes)) fail("the protobuf data is corrupt or truncated");
    return LegacyReader(file).read();
}

}  // namespace opscope::paddle
