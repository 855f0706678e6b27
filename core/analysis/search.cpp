#include "core/analysis/search.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "core/graph/graph_queries.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

constexpr auto prefixes = std::to_array<std::string_view>({"name:", "op:", "shape:", "type:", "attr:"});

std::string formatShapeForSearch(const std::vector<Dimension>& dimensions) {
    return dimensions.empty()
               ? "scalar"
               : joinText(dimensions, "x", [](const Dimension& dimension) { return dimension.toString(); });
}

/// Converts other notations of a shape, such as [1,3,224,224], to 1x3x224x224.
std::string normalizeShapeTerm(std::string term) {
    RE2::GlobalReplace(&term, "[\\[\\]]", "");
    RE2::GlobalReplace(&term, ",|×", "x");
    return term;
}

/// Splits `query` at spaces, except inside a regular expression or brackets.
std::vector<std::string> splitTerms(std::string_view query) {
    static const RE2 termPattern(R"(\s*((?:\w+:)?/.+/(?:\s|$)|(?:\[[^\]]*\]|\S)+))");
    std::vector<std::string> terms;
    for (std::string term; RE2::Consume(&query, termPattern, &term);) {
        if (term.ends_with(' ')) term.pop_back();
        if (term.find('[') != std::string::npos && !term.ends_with('/')) std::erase(term, ' ');
        terms.push_back(term);
    }
    return terms;
}

}  // namespace

void SearchIndex::Column::addLine(std::string_view line) {
    text += absl::AsciiStrToLower(line);
    text += '\n';
}

SearchIndex::SearchIndex(const Model& model, const std::vector<ValueType>& types) {
    for (const ValueId input : model.getRequiredInputs()) {
        addValue(model, types, input);
        endEntry({.input = input});
    }
    for (const Graph& graph : model.graphs) {
        for (const NodeId id : graph.nodes) {
            const Node& node = model.nodes[id];
            if (node.loweredFrom != noId || isConstantNode(model, node)) continue;
            columns_[Name].addLine(node.name);
            if (!node.scope.empty()) columns_[Name].addLine(node.scope);
            columns_[Operator].addLine(node.op);
            for (const ValueId output : node.outputs)
                if (output != noId) addValue(model, types, output);
            for (const ValueId input : node.inputs)
                if (input != noId && model.values[input].weight) addValue(model, types, input);
            for (const Attribute& attribute : node.attributes) {
                std::string text = attribute.name + '=' + formatAttribute(attribute.value);
                std::erase(text, ' ');
                columns_[Attributes].addLine(text);
            }
            endEntry({.node = id});
        }
    }
}

void SearchIndex::addValue(const Model& model, const std::vector<ValueType>& types, ValueId value) {
    const Value& modelValue = model.values[value];
    // The type and shape of a small constant, such as a Reshape's shape input, would match nearly any query.
    if (modelValue.weight && modelValue.producer != noId && modelValue.weight->getShape().rank() < 2) return;
    columns_[Name].addLine(modelValue.name);
    if (const auto& dimensions = types[value].dimensions) columns_[Shapes].addLine(formatShapeForSearch(*dimensions));
    columns_[Types].addLine(types[value].containedType ? toString(types[value])
                                                       : std::string(getTypeName(types[value].elementType)));
}

void SearchIndex::endEntry(SearchHit entry) {
    entries_.push_back(entry);
    for (Column& column : columns_) column.endOffsets.push_back(column.text.size());
}

std::vector<bool> SearchIndex::matchTerm(std::string_view term) const {
    const auto* prefix =
        std::ranges::find_if(prefixes, [&](std::string_view candidate) { return term.starts_with(candidate); });
    if (prefix != prefixes.end()) term.remove_prefix(prefix->size());
    // An exporter's "/layer1/" is a name, but as a regular expression without metacharacters it matches a superset.
    const bool isPattern = term.size() > 2 && term.starts_with('/') && term.ends_with('/');
    const bool isExactMatch = !isPattern && term.ends_with('$');
    std::vector<bool> matches(entries_.size());
    for (int kind = 0; kind < KindCount; ++kind) {
        if (prefix != prefixes.end() && prefix - prefixes.begin() != kind) continue;
        const std::string literal(term.substr(0, term.size() - (isExactMatch ? 1 : 0)));
        const std::string pattern =
            isPattern ? std::string(term.substr(1, term.size() - 2))
                      : formatText("{}{}{}", isExactMatch ? "^" : "",
                                   RE2::QuoteMeta(kind == Shapes ? normalizeShapeTerm(literal) : literal),
                                   isExactMatch ? "$" : "");
        RE2::Options options(RE2::Quiet);
        options.set_never_nl(true);
        options.set_never_capture(true);
        const RE2 expression("(?mi)" + pattern, options);
        if (!expression.ok()) fail("{} is not a valid regular expression: {}", term, expression.error());
        const Column& column = columns_[kind];
        for (std::size_t entry = 0, start = 0; entry < entries_.size(); start = column.endOffsets[entry++])
            if (!matches[entry] && column.endOffsets[entry] > start)
                matches[entry] =
                    expression.Match(column.text, start, column.endOffsets[entry] - 1, RE2::UNANCHORED, nullptr, 0);
    }
    return matches;
}

std::vector<SearchHit> SearchIndex::find(std::string_view query) const {
    const std::vector<std::string> terms = splitTerms(query);
    std::vector<bool> matchesAll(entries_.size(), !terms.empty());
    for (const std::string& term : terms) {
        const std::vector<bool> matches = matchTerm(term);
        std::transform(matches.begin(), matches.end(), matchesAll.begin(), matchesAll.begin(), std::logical_and{});
    }
    std::vector<SearchHit> hits;
    for (std::size_t entry = 0; entry < entries_.size(); ++entry)
        if (matchesAll[entry]) hits.push_back(entries_[entry]);
    return hits;
}

}  // namespace opscope
