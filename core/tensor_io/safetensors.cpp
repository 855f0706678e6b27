#include "core/tensor_io/safetensors.h"

#include <cmath>

#include "core/io/output_file.h"
#include "core/support/json.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/checked_math.h"

namespace opscope {
namespace {

// The limit set by the safetensors format.
constexpr Index maxJsonHeaderBytes = 100'000'000;
constexpr Index lengthBytes = 8;
constexpr std::string_view metadataKey = "__metadata__";

struct TypeCode {
    std::string_view code;
    ElementType type;
};

constexpr auto typeCodes = std::to_array<TypeCode>({
    {"BOOL", ElementType::Bool},
    {"U8", ElementType::UInt8},
    {"I8", ElementType::Int8},
    {"U16", ElementType::UInt16},
    {"I16", ElementType::Int16},
    {"U32", ElementType::UInt32},
    {"I32", ElementType::Int32},
    {"U64", ElementType::UInt64},
    {"I64", ElementType::Int64},
    {"F8_E4M3", ElementType::Float8E4M3FN},
    {"F8_E5M2", ElementType::Float8E5M2},
    {"F16", ElementType::Float16},
    {"BF16", ElementType::BFloat16},
    {"F32", ElementType::Float32},
    {"F64", ElementType::Float64},
    {"C64", ElementType::Complex64},
});

const TypeCode& getStoredType(const NamedWeight& entry) {
    ElementType type = entry.weight->getType();
    if (std::ranges::count(typeCodes, type, &TypeCode::type) == 0) {
        if (!isNumberOrBool(type))
            fail("safetensors cannot store \"{}\" of type {}; use .mpk, .json or .npz", entry.name, getTypeName(type));
        type = isFloat(type) ? ElementType::Float32 : isSignedInteger(type) ? ElementType::Int8 : ElementType::UInt8;
    }
    return *std::ranges::find(typeCodes, type, &TypeCode::type);
}

/// Returns the array at `key`. Throws if it contains a float whose conversion to int64 would be undefined.
const nlohmann::json& getIntegerArray(const nlohmann::json& entry, const char* key) {
    const nlohmann::json& array = entry.at(key);
    for (const nlohmann::json& item : array)
        if (item.is_number_float() && std::abs(item.get<double>()) >= 0x1p63)
            fail("\"{}\" contains {}, which overflows int64", key, item.get<double>());
    return array;
}

/// Tensors must not overlap, so `remainingBytes` tracks the file size minus the bytes of the previous tensors.
Tensor readEntry(const SourceFile& file, Index dataStart, const nlohmann::json& entry, Index& remainingBytes) {
    const std::string code = entry.at("dtype");
    const auto* typeCode = std::ranges::find(typeCodes, code, &TypeCode::code);
    if (typeCode == typeCodes.end()) fail("element type \"{}\" is not supported", code);
    const Shape shape(getIntegerArray(entry, "shape").get<std::vector<Index>>());
    const auto [begin, end] = getIntegerArray(entry, "data_offsets").get<std::pair<Index, Index>>();
    const Index requiredBytes = (shape + Shape{getByteWidth(typeCode->type)}).getElementCount();
    if (begin < 0 || end < begin || end - begin != requiredBytes)
        fail("{} needs {} bytes of data, but its data_offsets are [{}, {}]", describe(typeCode->type, shape),
             requiredBytes, begin, end);
    remainingBytes -= requiredBytes;
    if (end > file.size() - dataStart || remainingBytes < 0)
        fail("the file is truncated at byte {}, before the end of this tensor's data", file.size());
    Tensor tensor(typeCode->type, shape);
    file.read(dataStart + begin, tensor.getBytes());
    tensor.canonicalize();
    return tensor;
}

}  // namespace

std::vector<NamedRuntimeValue> readSafetensors(const SourceFile& file) {
    Index headerBytes = 0;
    file.read(0, std::as_writable_bytes(std::span(&headerBytes, 1)));
    if (headerBytes > std::min(maxJsonHeaderBytes, file.size() - lengthBytes))
        fail("the header of {} bytes is truncated, or exceeds the limit of {}", headerBytes, maxJsonHeaderBytes);
    const nlohmann::json header = parseJson(file.read(lengthBytes, headerBytes));
    std::vector<NamedRuntimeValue> tensors;
    Index remainingBytes = file.size();
    for (const auto& [name, entry] : header.items()) {
        try {
            if (name != metadataKey)
                tensors.push_back({name, readEntry(file, lengthBytes + headerBytes, entry, remainingBytes)});
        } catch (const Error& error) {
            fail("tensor \"{}\": {}", name, getErrorMessage(error));
        } catch (const nlohmann::json::exception&) {
            fail("tensor \"{}\" needs a dtype, a shape and data_offsets", name);
        }
    }
    return tensors;
}

void saveSafetensors(std::vector<NamedWeight> weights, const std::filesystem::path& path) {
    // The format allows no padding, so sorting by descending element size is what keeps every tensor aligned.
    std::ranges::stable_sort(weights, std::greater{},
                             [](const NamedWeight& entry) { return getByteWidth(getStoredType(entry).type); });
    nlohmann::json entries = nlohmann::json::object();
    Index offset = 0;
    for (const NamedWeight& entry : weights) {
        if (entry.name == metadataKey) fail("safetensors reserves the name \"{}\"; use another format", entry.name);
        const Shape& shape = entry.weight->getShape();
        const TypeCode& stored = getStoredType(entry);
        const Index byteCount = shape.getElementCount() * getByteWidth(stored.type);
        const Index begin = std::exchange(offset, checkedAdd(offset, byteCount, "the total size of the weights"));
        entries[entry.name] = {{"dtype", stored.code},
                               {"shape", std::vector(shape.begin(), shape.end())},
                               {"data_offsets", {begin, offset}}};
    }
    std::string header = entries.dump();
    const Index headerBytes = roundUp(std::ssize(header), lengthBytes);
    header.resize(headerBytes, ' ');
    OutputFile file(path);
    file.write(std::as_bytes(std::span(&headerBytes, 1)));
    file.write(header);
    for (const NamedWeight& entry : weights)
        file.write(
            kernels::toContiguous(kernels::cast(entry.weight->readUncached(), getStoredType(entry).type)).getBytes());
    file.commit();
}

}  // namespace opscope
