#pragma once

#include <string>
#include <vector>

#include "kernels/tensor/index.h"

/// Encoders for ONNX's protobuf wire format, for files that Opscope's writer never produces.
namespace opscope::test::wire {

inline std::string encodeVarint(std::uint64_t value) {
    std::string bytes;
    for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
    return bytes + static_cast<char>(value);
}

inline std::string encodeInteger(int fieldNumber, Index value) {
    return encodeVarint(fieldNumber << 3) + encodeVarint(value);
}

inline std::string encodeBytes(int fieldNumber, const std::string& bytes) {
    return encodeVarint(fieldNumber << 3 | 2) + encodeVarint(bytes.size()) + bytes;
}

// Each of the next three functions encodes a field of a GraphProto.

inline std::string encodeNode(const std::string& op, const std::vector<std::string>& inputs,
                              const std::string& output) {
    std::string bytes = encodeBytes(4, op) + encodeBytes(2, output);
    for (const std::string& name : inputs) bytes += encodeBytes(1, name);
    return encodeBytes(1, bytes);
}

inline std::string encodeFloatWeight(const std::string& name, Index elementCount, const std::string& dataFields) {
    return encodeBytes(5, encodeBytes(8, name) + encodeInteger(2, 1) + encodeInteger(1, elementCount) + dataFields);
}

inline std::string encodeOutput(const std::string& name) {
    return encodeBytes(12, encodeBytes(1, name));
}

/// Encodes the TensorProto fields that refer to external data.
inline std::string encodeExternalData(const std::string& location, const std::string& offset = "0") {
    return encodeInteger(14, 1) + encodeBytes(13, encodeBytes(1, "location") + encodeBytes(2, location)) +
           encodeBytes(13, encodeBytes(1, "offset") + encodeBytes(2, offset));
}

inline std::string encodeModel(const std::string& graph, Index opset = 21) {
    return encodeInteger(1, 10) + encodeBytes(7, graph) + encodeBytes(8, encodeInteger(2, opset));
}

inline std::string toRawBytes(const std::vector<float>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

}  // namespace opscope::test::wire
