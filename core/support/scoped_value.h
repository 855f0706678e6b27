#pragma once

#include <utility>

namespace opscope {

/// Assigns `value` to `variable`, and restores the previous value at the end of the scope.
template <typename T>
class ScopedValue {
public:
    ScopedValue(T& variable, T value)
        : variable_(variable), previousValue_(std::exchange(variable, std::move(value))) {}
    ScopedValue(const ScopedValue&) = delete;
    ScopedValue& operator=(const ScopedValue&) = delete;
    ~ScopedValue() { variable_ = std::move(previousValue_); }

private:
    T& variable_;
    T previousValue_;
};

}  // namespace opscope
