#include "core/graph/runtime_value.h"

#include "kernels/tensor/error.h"

namespace opscope {

RuntimeValue::RuntimeValue(Tensor tensor) {
    if (tensor) content_ = std::move(tensor);
}

const Tensor& RuntimeValue::tensor() const {
    if (!isTensor()) fail("expected a tensor, but got {}", describe(*this));
    return std::get<Tensor>(content_);
}

const RuntimeValue::Sequence& RuntimeValue::sequence() const {
    if (!isSequence()) fail("expected a sequence, but got {}", describe(*this));
    return *std::get<std::shared_ptr<const Sequence>>(content_);
}

const RuntimeValue::Map& RuntimeValue::map() const {
    if (!isMap()) fail("expected a map, but got {}", describe(*this));
    return *std::get<std::shared_ptr<const Map>>(content_);
}

std::vector<std::pair<std::string, Tensor>> flattenTensors(const RuntimeValue& value) {
    if (value.isTensor()) return {{"", value.tensor()}};
    if (value.isMap()) return {{".keys", value.map().keys}, {".values", value.map().values}};
    std::vector<std::pair<std::string, Tensor>> tensors;
    for (std::size_t index = 0; value.isSequence() && index < value.sequence().size(); ++index)
        for (const auto& [path, tensor] : flattenTensors(value.sequence()[index]))
            tensors.emplace_back(formatText(".{}{}", index, path), tensor);
    return tensors;
}

std::string describe(const RuntimeValue& value) {
    if (value.isTensor()) return describe(value.tensor());
    if (value.isSequence()) return formatText("a sequence of {}", value.sequence().size());
    if (value.isMap()) return formatText("a map of {}", value.map().keys.size());
    return value.isEmptyOptional() ? "an empty optional" : "nothing";
}

}  // namespace opscope
