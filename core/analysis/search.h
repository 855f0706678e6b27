#pragma once

#include <array>

#include "core/graph/model.h"

namespace opscope {

/// A node, or an input of the model.
struct SearchHit {
    NodeId node = noId;
    ValueId input = noId;
};

/// Finds nodes in any graph by a query. Matching is case-insensitive, and every term must match:
/// - a term without a prefix is a substring of a name, an operator, a shape, a type or an attribute;
/// - the prefix `name:`, `op:`, `shape:`, `type:` or `attr:` restricts a term to that field;
/// - a term that ends in `$` must match exactly, such as a whole operator or shape;
/// - `/.../` is a regular expression for any field, or after a prefix for that field.
class SearchIndex {
public:
    /// `types` is indexed by ValueId.
    SearchIndex(const Model& model, const std::vector<ValueType>& types);

    /// Returns the hits in topological order. Throws if `query` has an invalid regular expression.
    std::vector<SearchHit> find(std::string_view query) const;

private:
    /// One field of all entries, lower-cased and concatenated. Each string ends with a newline.
    struct Column {
        std::string text;
        /// The end offset in `text` of each entry's strings.
        std::vector<std::size_t> endOffsets;

        void addLine(std::string_view line);
    };
    enum Kind : std::uint8_t { Name, Operator, Shapes, Types, Attributes, KindCount };

    void addValue(const Model& model, const std::vector<ValueType>& types, ValueId value);
    void endEntry(SearchHit entry);
    std::vector<bool> matchTerm(std::string_view term) const;

    std::vector<SearchHit> entries_;
    std::array<Column, KindCount> columns_;
};

}  // namespace opscope
