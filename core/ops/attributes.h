#pragma once

#include <functional>
#include <optional>

#include "core/graph/model.h"
#include "core/graph/runtime_value.h"
#include "kernels/tensor/error.h"

namespace opscope::ops {

/// Runs a model with one tensor per graph input and returns the graph outputs.
using GraphFunction = std::function<std::vector<RuntimeValue>(std::span<const Tensor>)>;
/// Compiles a model into a GraphFunction. Supplied by the runtime, which this layer cannot call directly.
using GraphCompiler = GraphFunction (*)(Model);

/// Gives an operator access to a node's attributes during planning. Tracks which attributes were read, since an unread
/// attribute could change the result.
class Attributes {
public:
    Attributes(const Model& model, const Node& node, GraphCompiler graphCompiler = nullptr)
        : model_(model), node_(node), graphCompiler_(graphCompiler), isRead_(node.attributes.size()) {}

    const Model& getModel() const { return model_; }
    const Node& getNode() const { return node_; }
    int getOpset() const { return node_.opset; }
    /// Returns null unless the node is being prepared for an execution plan.
    GraphCompiler getGraphCompiler() const { return graphCompiler_; }

    /// Returns null if the attribute `name` is absent.
    const AttributeValue* findValue(std::string_view name);

    /// `T` is an alternative of AttributeValue. Throws if the attribute `name` has a different type.
    template <typename T>
    std::optional<T> find(std::string_view name) {
        const AttributeValue* value = findValue(name);
        if (!value) return std::nullopt;
        if (const T* typedValue = std::get_if<T>(value)) return *typedValue;
        throwKindMismatch(name, *value, AttributeValue(std::in_place_type<T>).index());
    }

    template <typename T>
    T require(std::string_view name) {
        std::optional<T> value = find<T>(name);
        if (!value) fail("the attribute \"{}\" is missing", name);
        return std::move(*value);
    }

    Index getInt(std::string_view name, Index defaultValue);
    bool getBool(std::string_view name, bool defaultValue = false);
    float getFloat(std::string_view name, float defaultValue);
    std::string getString(std::string_view name, std::string_view defaultValue);
    // The list getters return an empty vector if the attribute `name` is absent.
    std::vector<Index> getInts(std::string_view name);
    std::vector<float> getFloats(std::string_view name);
    std::vector<std::string> getStrings(std::string_view name);

    ElementType getElementType(std::string_view name, ElementType defaultValue);

    /// Returns the enumerator whose value is the index of the attribute's string in `choices`. Defaults to index 0.
    template <typename Enum>
    Enum getEnum(std::string_view name, std::initializer_list<std::string_view> choices) {
        return static_cast<Enum>(getEnumIndex(name, choices));
    }

    /// Accepts an attribute that cannot change the result.
    void ignore(std::string_view name) { findValue(name); }
    void ignoreAll() { isRead_.assign(isRead_.size(), true); }
    void requireAllRead() const;

private:
    int getEnumIndex(std::string_view name, std::initializer_list<std::string_view> choices);
    [[noreturn]] static void throwKindMismatch(std::string_view name, const AttributeValue& actual,
                                               std::size_t expectedKind);

    const Model& model_;
    const Node& node_;
    GraphCompiler graphCompiler_;
    std::vector<bool> isRead_;
};

}  // namespace opscope::ops
