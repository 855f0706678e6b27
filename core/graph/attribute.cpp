#include "core/graph/attribute.h"

#include <span>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

struct AttributeFormatter {
    std::string operator()(Index value) const { return std::to_string(value); }
    std::string operator()(float value) const { return formatText("{}", value); }
    std::string operator()(const std::string& value) const { return value; }
    std::string operator()(const WeightPtr& weight) const { return describe(weight->getType(), weight->getShape()); }
    std::string operator()(Subgraph /*subgraph*/) const { return "graph"; }
    std::string operator()(const ValueType& type) const { return toString(type); }
    std::string operator()(const OpaqueAttribute& opaque) const { return opaque.description; }

    template <typename T>
    std::string operator()(const std::vector<T>& values) const {
        constexpr std::size_t maxVisibleCount = 32;
        const std::string text =
            joinText(std::span(values).first(std::min(values.size(), maxVisibleCount)), ", ", *this);
        return values.size() > maxVisibleCount ? formatText("{}, ... ({} in all)", text, values.size()) : text;
    }
};

}  // namespace

std::string formatAttribute(const AttributeValue& value) {
    return std::visit(AttributeFormatter{}, value);
}

}  // namespace opscope
