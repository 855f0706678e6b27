#include <unordered_map>

#include "core/paddle/program.h"
#include "core/support/json.h"
#include "kernels/base/scalar.h"

namespace opscope::paddle {
namespace {

using Json = nlohmann::json;

/// Returns the name of `entry` without its dialect number.
std::string_view getUnqualifiedName(const Json& entry) {
    const std::string_view name = entry.at("#").get_ref<const std::string&>();
    return name.substr(name.find('.') + 1);
}

const Json& getArrayOrEmpty(const Json& entry, const char* key) {
    static const Json emptyArray = Json::array();
    const auto match = entry.find(key);
    return match == entry.end() ? emptyArray : *match;
}

ValueType parseType(const Json& type) {
    const bool isArray = getUnqualifiedName(type) == "t_dense_tensor_array";
    if (!isArray && getUnqualifiedName(type) != "t_dtensor") return {};
    const Json& fields = type.at("D");
    ValueType tensor{ValueType::Kind::Tensor, parseDtypeName(getUnqualifiedName(fields.at(0)).substr(2)),
                     std::vector<Dimension>()};
    for (const Json& size : fields.at(1)) tensor.dimensions->emplace_back(std::max<Index>(size.get<Index>(), -1));
    return isArray ? makeArrayType(std::move(tensor)) : tensor;
}

std::optional<OpAttribute::Value> parseScalarAttribute(const Json& attribute) {
    if (!attribute.is_object()) {
        if (attribute.is_boolean()) return attribute.get<bool>();
        if (attribute.is_number_integer()) return attribute.get<Index>();
        if (attribute.is_number()) return attribute.get<double>();
        if (attribute.is_string()) return attribute.get<std::string>();
        return std::nullopt;
    }
    if (const auto nonFinite = attribute.find("VD"); nonFinite != attribute.end())
        return std::strtod(nonFinite->get_ref<const std::string&>().c_str(), nullptr);
    const auto data = attribute.find("D");
    if (data == attribute.end() || data->is_object()) return std::nullopt;
    const Json& scalar = getUnqualifiedName(attribute) == "a_scalar" ? data->at(1) : *data;
    return scalar.is_structured() ? std::nullopt : parseScalarAttribute(scalar);
}

std::optional<OpAttribute::Value> parseAttribute(const Json& attribute) {
    if (getUnqualifiedName(attribute) != "a_array" && getUnqualifiedName(attribute) != "a_intarray")
        return parseScalarAttribute(attribute);
    std::vector<Index> integers;
    std::vector<double> floats;
    std::vector<std::string> strings;
    for (const Json& item : attribute.at("D")) {
        const OpAttribute::Value value = parseScalarAttribute(item).value_or(std::string("?"));
        if (const auto* text = std::get_if<std::string>(&value)) {
            strings.push_back(*text);
        } else if (const auto* floatValue = std::get_if<double>(&value)) {
            floats.push_back(*floatValue);
        } else {
            integers.push_back(std::holds_alternative<bool>(value) ? Index{std::get<bool>(value)}
                                                                   : std::get<Index>(value));
            floats.push_back(static_cast<double>(integers.back()));
        }
    }
    if (!strings.empty()) return strings;
    if (integers.size() < floats.size()) return floats;
    return integers;
}

/// Returns the index of the operand that an in-place operator's first result overwrites. Returns nullopt if the
/// operator is not in-place or only updates training statistics.
std::optional<std::size_t> findInPlaceOperand(std::string_view type) {
    if (!type.ends_with('_') || type.ends_with("batch_norm_")) return std::nullopt;
    return type == "assign_out_" ? 1 : 0;
}

/// PIR packs tensors into lists with `combine`, and unpacks them with `split` and `slice`. The reader creates no Op for
/// those: a list is a slot of several variables, as in the legacy format.
class PirReader {
public:
    Program read(const Json& file) && {
        if (file.at("base_code").at("magic") != "pir") fail("base_code.magic must be \"pir\"");
        program_.isPir = true;
        program_.version = file.at("base_code").at("version").get<Index>();
        readBlock(file.at("program").at("regions").at(0), 0);
        return std::move(program_);
    }

private:
    BlockId readBlock(const Json& region, int depth) {
        if (depth > maxBlockDepth) fail("blocks are nested more than {} deep", maxBlockDepth);
        const auto id = static_cast<BlockId>(program_.blocks.size());
        program_.blocks.emplace_back();
        Block block;
        // An `if` without an else has an empty region.
        if (getArrayOrEmpty(region, "blocks").empty()) return id;
        const Json& json = region.at("blocks").at(0);
        for (const Json& argument : getArrayOrEmpty(json, "args")) {
            const Index valueId = argument.at("#").get<Index>();
            block.parameters.push_back(program_.addVariable(
                formatText("arg_{}", kernels::scalar::subtract(Index{0}, valueId)), id, parseType(argument.at("TT"))));
            variablesById_[valueId] = {block.parameters.back()};
        }
        for (const Json& op : json.at("ops")) readOp(op, block, id, depth);
        program_.blocks[id] = std::move(block);
        return id;
    }

    std::vector<VariableId> readOperand(const Json& entry) {
        const Index valueId = entry.at("%").get<Index>();
        if (valueId == 0) return {};
        const auto match = variablesById_.find(valueId);
        if (match == variablesById_.end()) fail("an operator reads the value %{} before it is defined", valueId);
        return match->second;
    }

    std::vector<VariableId> defineResult(const Json& result, const std::string& type, BlockId block) {
        const Index valueId = result.at("%").get<Index>();
        const Json& declared = result.at("TT");
        if (valueId == 0 || !declared.is_object()) return {};
        std::vector<VariableId>& variables = variablesById_[valueId] = {};
        const std::string name = formatText("{}{}{}", type, type.ends_with('_') ? "" : "_", valueId);
        if (getUnqualifiedName(declared) == "t_vec")
            for (const Json& item : declared.at("D"))
                variables.push_back(
                    program_.addVariable(formatText("{}.{}", name, variables.size()), block, parseType(item)));
        else if (getUnqualifiedName(declared) != "NULL")
            variables.push_back(program_.addVariable(name, block, parseType(declared)));
        return variables;
    }

    void readParameter(const Json& json, BlockId block) {
        Variable& variable = program_.variables[defineResult(json.at("O"), "p", block).at(0)];
        variable.name = json.at("A").at(3).get<std::string>();
        variable.isPersistable = getArrayOrEmpty(json, "OA").empty() || json.at("OA").at(0) != 0;
    }

    void readOp(const Json& json, Block& block, BlockId id, int depth) {
        const auto& name = json.at("#").get_ref<const std::string&>();
        if (name == "p") {
            readParameter(json, id);
            return;
        }
        Op op{.type = std::string(getUnqualifiedName(json))};
        std::vector<VariableId> operands;
        for (const Json& input : getArrayOrEmpty(json, "I")) {
            op.inputs.push_back({"", readOperand(input)});
            std::ranges::copy(op.inputs.back().variables, std::back_inserter(operands));
        }
        for (const Json& attribute : getArrayOrEmpty(json, "A"))
            if (auto value = parseAttribute(attribute.at("AT")))
                op.attributes.push_back({attribute.at("N"), std::move(*value)});
        if (const auto* scope = std::get_if<std::string>(findAttribute(op, "struct_name"))) op.scope = *scope;
        const Json& results = getArrayOrEmpty(json, "O");
        const auto getResultVariables = [&](std::size_t resultIndex) -> auto& {
            return variablesById_[results.at(resultIndex).at("%").get<Index>()];
        };

        if (name == "2.yield") {
            block.results = operands;
        } else if (name == "0.combine") {
            getResultVariables(0) = operands;
        } else if (name == "0.split") {
            for (std::size_t resultIndex = 0; resultIndex < results.size(); ++resultIndex)
                getResultVariables(resultIndex) = {operands.at(resultIndex)};
        } else if (const auto* index = std::get_if<Index>(findAttribute(op, "index")); name == "0.slice" && index) {
            getResultVariables(0) = {operands.at(*index)};
        } else {
            for (const Json& region : getArrayOrEmpty(json, "regions"))
                op.blocks.push_back(readBlock(region, depth + 1));
            for (const Json& result : results) op.outputs.push_back({"", defineResult(result, op.type, id)});
            if (const auto overwritten = findInPlaceOperand(op.type); overwritten && *overwritten < op.inputs.size())
                shareStorage(op.outputs.at(0), op.inputs[*overwritten]);
            block.ops.push_back(std::move(op));
        }
    }

    void shareStorage(const Slot& result, const Slot& overwritten) {
        if (result.variables.size() == 1 && overwritten.variables.size() == 1)
            program_.variables[result.variables[0]].storage = program_.variables[overwritten.variables[0]].storage;
    }

    Program program_;
    /// Keyed by the file's value ids.
    std::unordered_map<Index, std::vector<VariableId>> variablesById_;
};

}  // namespace

Program readPirProgram(const std::string& text) {
    try {
        return PirReader().read(parseJson(text));
    } catch (const Json::exception& error) {
        fail("the JSON does not match Paddle's PIR schema ({})", std::string(error.what()));
    } catch (const std::out_of_range&) {
        fail("an operator has too few operands or results");
    }
}

}  // namespace opscope::paddle
