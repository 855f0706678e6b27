#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/graph/model.h"

namespace opscope {

class Builder;

/// A value of a model that is being built. A default-constructed Symbol denotes an omitted optional input.
struct Symbol {
    Builder* builder = nullptr;
    ValueId id = noId;

    /// Renames the value.
    Symbol named(std::string name) const;
};

Symbol operator+(Symbol left, Symbol right);
Symbol operator-(Symbol left, Symbol right);
Symbol operator*(Symbol left, Symbol right);
Symbol operator/(Symbol left, Symbol right);

/// An attribute from plain C++ values: `{"axis", 1}`, `{"alpha", 0.2}`, `{"pads", {1, 1, 1, 1}}`, `{"mode", "edge"}`.
struct AttributeArgument : Attribute {
    AttributeArgument(std::string attributeName, AttributeValue attributeValue);
    AttributeArgument(std::string attributeName, double floatValue);
    AttributeArgument(std::string attributeName, Index integer);
    AttributeArgument(std::string attributeName, std::integral auto integer)
        : AttributeArgument(std::move(attributeName), static_cast<Index>(integer)) {}
    AttributeArgument(std::string attributeName, std::initializer_list<Index> integers);
    AttributeArgument(std::string attributeName, const char* text);
    AttributeArgument(std::string attributeName, const Tensor& tensor);
};

/// Builds a model in code.
///
///     Builder model;
///     const Symbol x = model.input("x", ElementType::Float32, {"batch", 3});
///     model.output("y", model("Softmax", {x + model.constant(1.F)}, {{"axis", 1}}));
///     saveOnnx(model.finish(), "model.onnx");
class Builder {
public:
    static constexpr int defaultOpset = 21;

    explicit Builder(int opset = defaultOpset);
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;

    /// Makes operators of another domain available, under names such as "com.microsoft.Gelu".
    void import(std::string domain, int version);

    Symbol input(std::string name, ValueType type = {});
    Symbol input(std::string name, ElementType type, std::vector<Dimension> dimensions);
    /// Makes a constant an optional input, with its value as the default.
    void input(Symbol constant, ValueType type);
    void output(Symbol value, ValueType type = {});
    void output(Symbol value, ElementType type, std::vector<Dimension> dimensions);
    void output(std::string name, Symbol value, ValueType type = {});

    Symbol constant(const Tensor& tensor);
    template <typename T>
        requires std::is_arithmetic_v<T>
    Symbol constant(T value) {
        return constant(Tensor::scalar(value));
    }
    template <typename T>
    Symbol constant(const Shape& shape, const std::vector<T>& values) {
        return constant(Tensor::of(shape, values));
    }
    /// Adds a 1-D int64 constant, as used for shapes and axes.
    Symbol integers(const std::vector<Index>& values);

    /// Adds a node with one output.
    Symbol operator()(std::string_view op, const std::vector<Symbol>& inputs,
                      const std::vector<AttributeArgument>& attributes = {});
    std::vector<Symbol> node(std::string_view op, const std::vector<Symbol>& inputs, int outputCount,
                             const std::vector<AttributeArgument>& attributes = {});

    /// Returns a subgraph of the nodes that `build` adds, for the next If, Loop or Scan. `build` may use outer symbols.
    Subgraph body(const std::function<void()>& build);

    /// Nodes are named after their first output. The builder is left empty.
    Model finish();

protected:
    friend struct Symbol;
    Symbol addValue(std::string name);
    /// Appends `node` to the current graph. Each output other than `noId` is replaced by a new value.
    NodeId addNode(Node node);

    Model model_;
    GraphId graph_ = mainGraph;
};

}  // namespace opscope
