#pragma once

#include <variant>

#include "core/graph/value_type.h"

/// The common representation of Paddle's two graph formats. A variable may be written many times.
namespace opscope::paddle {

using VariableId = std::int32_t;
using BlockId = std::int32_t;

/// The maximum nesting depth of blocks.
constexpr int maxBlockDepth = 64;

struct Variable {
    std::string name;
    BlockId block = 0;
    /// The variable's own id, or the id of the variable that it aliases, as the result of an in-place operator does.
    VariableId storage = 0;
    /// The declared type, which may be wrong.
    ValueType type;
    /// Whether the variable is stored in the weights file.
    bool isPersistable = false;
    /// Whether Paddle rejects an input whose shape differs from the declared one.
    bool hasCheckedShape = false;
};

struct Slot {
    /// Empty in PIR, whose slots are positional.
    std::string name;
    std::vector<VariableId> variables;
};

struct OpAttribute {
    using Value = std::variant<bool, Index, double, std::string, std::vector<Index>, std::vector<double>,
                               std::vector<std::string>>;
    std::string name;
    Value value;
};

struct Op {
    std::string type;
    std::vector<Slot> inputs;
    std::vector<Slot> outputs;
    std::vector<OpAttribute> attributes;
    std::vector<BlockId> blocks;
    /// The layer that the operator belongs to.
    std::string scope;
};

struct Block {
    std::vector<Op> ops;
    /// Only PIR blocks have parameters and results; legacy blocks write to outer variables instead.
    std::vector<VariableId> parameters;
    std::vector<VariableId> results;
};

struct Program {
    bool isPir = false;
    /// The PIR version (1 to 4). In the legacy format, the release as major * 1,000,000 + minor * 1,000 + patch, or 0.
    Index version = 0;
    /// Block 0 is the main graph. Every other block belongs to one operator of an earlier block.
    std::vector<Block> blocks;
    std::vector<Variable> variables;

    VariableId addVariable(std::string name, BlockId block, ValueType type);
};

/// Returns the attribute `name`, ignoring case and underscores, or null if it is absent.
const OpAttribute::Value* findAttribute(const Op& op, std::string_view name);
/// Ignores case and underscores, as Paddle spells one name as `keep_dim`, `keepdim` and `KeepDim`.
bool isSameName(std::string_view first, std::string_view second);

/// Returns `Undefined` if `code` is unknown.
ElementType decodeDtype(Index code);
/// Accepts both long and short names, such as "float32" and "f32".
ElementType parseDtypeName(std::string_view name);
ValueType makeArrayType(ValueType itemType);

Program readLegacyProgram(const std::string& bytes);
Program readPirProgram(const std::string& text);

}  // namespace opscope::paddle
