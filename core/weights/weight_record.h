#pragma once

#include <map>

#include "core/graph/builder.h"

namespace opscope {

/// Named tensors that a model takes its weights from.
class WeightRecord {
public:
    /// Reads an .mpk, .mpk.gz, .json, .safetensors or .npz file.
    explicit WeightRecord(const std::filesystem::path& path);
    /// Decodes the base64 chunks that exported source embeds.
    explicit WeightRecord(std::span<const char* const> embedded);

    /// Returns an empty path for embedded weights.
    const std::filesystem::path& getPath() const { return path_; }
    std::vector<std::string> getNames() const;
    bool contains(const std::string& name) const;

    /// Returns the tensor `name` converted to `type`, for example from fp16. Throws if the tensor is missing, does not
    /// have `shape`, or has values that `type` cannot represent.
    Tensor tensor(const std::string& name, ElementType type, const Shape& shape) const;
    /// Adds the result of `tensor` to `model` as a constant named `name`.
    Symbol addTo(Builder& model, const std::string& name, ElementType type, const Shape& shape) const {
        return model.constant(tensor(name, type, shape)).named(name);
    }

private:
    std::filesystem::path path_;
    std::map<std::string, Tensor> tensors_;
};

}  // namespace opscope
