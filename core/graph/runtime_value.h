#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "kernels/tensor/tensor.h"

namespace opscope {

class Weight;

/// The contents of a value at run time. A non-empty optional is represented by its element.
class RuntimeValue {
public:
    using Sequence = std::vector<RuntimeValue>;
    /// Two vectors of equal length.
    struct Map {
        Tensor keys;
        Tensor values;
    };
    struct EmptyOptional {};

    /// Constructs a value that has not been computed.
    RuntimeValue() = default;
    RuntimeValue(Tensor tensor);
    /// Constructs a tensor that is the same in every run. `constant` holds the same tensor and caches its prepacked
    /// forms.
    RuntimeValue(Tensor tensor, std::shared_ptr<const Weight> constant)
        : content_(std::move(tensor)), constant_(std::move(constant)) {}
    RuntimeValue(Sequence sequence) : content_(std::make_shared<const Sequence>(std::move(sequence))) {}
    RuntimeValue(Map map) : content_(std::make_shared<const Map>(std::move(map))) {}
    RuntimeValue(EmptyOptional empty) : content_(empty) {}

    explicit operator bool() const { return !std::holds_alternative<std::monostate>(content_); }
    bool isTensor() const { return std::holds_alternative<Tensor>(content_); }
    bool isSequence() const { return std::holds_alternative<std::shared_ptr<const Sequence>>(content_); }
    bool isMap() const { return std::holds_alternative<std::shared_ptr<const Map>>(content_); }
    bool isEmptyOptional() const { return std::holds_alternative<EmptyOptional>(content_); }

    // Each throws if the value is of another kind.
    const Tensor& tensor() const;
    const Sequence& sequence() const;
    const Map& map() const;
    /// Returns the `constant` passed to the constructor, or null.
    const Weight* getConstant() const { return constant_.get(); }

private:
    std::variant<std::monostate, Tensor, std::shared_ptr<const Sequence>, std::shared_ptr<const Map>, EmptyOptional>
        content_;
    std::shared_ptr<const Weight> constant_;
};

struct NamedRuntimeValue {
    std::string name;
    RuntimeValue value;
};

/// Returns the tensors in `value`, each with a name suffix: empty for a tensor, ".2" for a sequence element, ".keys"
/// and ".values" for a map.
std::vector<std::pair<std::string, Tensor>> flattenTensors(const RuntimeValue& value);

/// Examples: "float32[2,3]", "a sequence of 4".
std::string describe(const RuntimeValue& value);

}  // namespace opscope
