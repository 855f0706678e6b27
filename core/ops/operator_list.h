#pragma once

#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <vector>

/// Tables outside the registry name their operators in space-separated lists, such as "ArgMax ArgMin".
namespace opscope::ops {

std::vector<std::string_view> splitOperatorList(std::string_view operators);

/// Maps each name in a rule's `operators` to the first rule that lists it.
template <typename Rule>
std::unordered_map<std::string_view, Rule> indexByOperator(std::initializer_list<std::vector<Rule> (*)()> tables) {
    std::unordered_map<std::string_view, Rule> rules;
    for (const auto getRules : tables)
        for (const Rule& rule : getRules())
            for (const std::string_view name : splitOperatorList(rule.operators)) rules.emplace(name, rule);
    return rules;
}

}  // namespace opscope::ops
