#pragma once

#include <map>

#include <onnx/onnx_pb.h>

#include "core/graph/value_type.h"
#include "core/graph/weight.h"
#include "core/io/source_file.h"

namespace opscope::onnx_format {

/// Converts the TensorProtos of one file to weights, and locates their external data.
class WeightReader {
public:
    /// `file` is null for a model in memory.
    explicit WeightReader(std::shared_ptr<const SourceFile> file) : file_(std::move(file)) {}

    /// Does not throw on invalid data: the error is stored in the weight, and names the tensor as `name`.
    WeightPtr read(const onnx::TensorProto& proto, const std::string& name);
    WeightPtr read(const onnx::SparseTensorProto& proto, const std::string& name);
    std::vector<std::filesystem::path> getExternalFiles() const;

private:
    Weight::FileLocation locateExternalData(const onnx::TensorProto& proto, ElementType type, const Shape& shape);
    std::shared_ptr<const SourceFile> openExternalFile(const std::string& location);

    std::shared_ptr<const SourceFile> file_;
    std::map<std::string, std::shared_ptr<const SourceFile>> externalFiles_;
};

void writeTensor(const Tensor& tensor, onnx::TensorProto& proto);

ValueType readType(const onnx::TypeProto& proto);
void writeType(const ValueType& type, onnx::TypeProto& proto);

}  // namespace opscope::onnx_format
