#include "core/weights/model_weights.h"

#include <set>

#include "core/graph/graph_queries.h"
#include "core/graph/unique_names.h"
#include "core/support/formatting.h"
#include "core/weights/weight_record.h"
#include "core/weights/weights_writer.h"

namespace opscope {
namespace {

/// Distinguishes parameters from the shapes, axes and scalars that are part of the graph's structure.
bool isLikelyTrainable(const Weight& weight) {
    return (isFloat(weight.getType()) || (isInteger(weight.getType()) && getBitWidth(weight.getType()) <= 8)) &&
           weight.getShape().getElementCount() > 1;
}

std::vector<std::pair<std::string, ValueId>> listWeightValues(const Model& model) {
    std::vector<std::pair<std::string, ValueId>> weights;
    UniqueNames names('#');
    for (ValueId id = 0; id < std::ssize(model.values); ++id) {
        const Value& value = model.values[id];
        if (!value.weight || model.isInternal(id)) continue;
        if (value.producer != noId && (getQualifiedOp(model.nodes[value.producer]) != "Constant" ||
                                       !isLikelyTrainable(*value.weight) || isResizeParameter(model, id)))
            continue;
        weights.emplace_back(names.makeUnique(escapeInvalidUtf8(value.name)), id);
    }
    return weights;
}

}  // namespace

std::vector<NamedWeight> collectWeights(const Model& model, bool convertsToFloat16) {
    std::vector<NamedWeight> weights;
    for (const auto& [name, id] : listWeightValues(model)) {
        NamedWeight& entry = weights.emplace_back(name, model.values[id].weight);
        if (!entry.weight->getError().empty()) throw Error(entry.weight->getError());
        if (convertsToFloat16 && !isResizeParameter(model, id)) entry.weight = toFloat16Weight(entry);
    }
    return weights;
}

void replaceWeights(Model& model, const WeightRecord& weights) {
    const std::vector<std::string> names = weights.getNames();
    std::set<std::string> unused(names.begin(), names.end());
    std::set<std::string> resolvedErrors;
    for (const auto& [name, id] : listWeightValues(model)) {
        Value& value = model.values[id];
        const bool isOptional =
            value.weight->getError().empty() &&
            (value.producer != noId || !isLikelyTrainable(*value.weight) || isResizeParameter(model, id));
        if (unused.erase(name) == 0 && isOptional) continue;
        resolvedErrors.insert(value.weight->getError());
        value.weight =
            std::make_shared<const Weight>(weights.tensor(name, value.weight->getType(), value.weight->getShape()));
        if (value.producer != noId) model.nodes[value.producer].attributes = {{"value", value.weight}};
    }
    if (!unused.empty())
        fail("the weights file \"{}\" contains \"{}\", which is not a weight of this model", weights.getPath().string(),
             *unused.begin());
    std::erase_if(model.diagnostics,
                  [&](const Diagnostic& diagnostic) { return resolvedErrors.contains(diagnostic.message); });
    model.files.push_back(model.weightsFile = weights.getPath());
}

}  // namespace opscope
