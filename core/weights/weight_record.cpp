#include "core/weights/weight_record.h"

#include <absl/strings/escaping.h>

#include "core/support/formatting.h"
#include "core/tensor_io/number_text.h"
#include "core/weights/json_msgpack.h"
#include "core/weights/tensor_files.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

std::map<std::string, Tensor> indexByName(const std::vector<NamedRuntimeValue>& tensors) {
    std::map<std::string, Tensor> tensorsByName;
    for (const auto& [name, value] : tensors) tensorsByName[name] = value.tensor();
    return tensorsByName;
}

}  // namespace

WeightRecord::WeightRecord(const std::filesystem::path& path)
    : path_(path), tensors_(indexByName(readTensorFile(path))) {}

WeightRecord::WeightRecord(std::span<const char* const> embedded) {
    std::string bytes;
    for (std::string chunk; const char* text : embedded) {
        if (!absl::Base64Unescape(text, &chunk)) fail("the embedded weights are not valid base64");
        bytes += chunk;
    }
    tensors_ = indexByName(readJsonOrMsgpackWeights(bytes));
}

std::vector<std::string> WeightRecord::getNames() const {
    std::vector<std::string> names;
    names.reserve(tensors_.size());
    for (const auto& [name, tensor] : tensors_) names.push_back(name);
    return names;
}

bool WeightRecord::contains(const std::string& name) const {
    return tensors_.contains(escapeInvalidUtf8(name));
}

Tensor WeightRecord::tensor(const std::string& name, ElementType type, const Shape& shape) const {
    if (!contains(name)) fail("the weights file \"{}\" lacks the weight \"{}\"", path_.string(), name);
    const Tensor& stored = tensors_.at(escapeInvalidUtf8(name));
    const bool isCompatible = stored.shape() == shape && isFloat(stored.type()) == isFloat(type);
    const bool needsWidening = isCompatible && stored.type() == ElementType::Float16 && getBitWidth(type) > 16;
    Tensor converted = needsWidening  ? kernels::cast(stored, type)
                       : isCompatible ? tryConvertExactly(stored, type)
                                      : Tensor();
    if (!converted)
        fail("the weights file \"{}\" has \"{}\" as {}, which is incompatible with the model's {}", path_.string(),
             name, describe(stored), describe(type, shape));
    return converted;
}

}  // namespace opscope
