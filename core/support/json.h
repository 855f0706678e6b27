#pragma once

#include <nlohmann/json.hpp>

#include "core/support/nesting_depth.h"
#include "kernels/tensor/error.h"

namespace opscope {

template <typename Json = nlohmann::json>
Json parseJson(std::string_view text, const typename Json::parser_callback_t& onEvent = nullptr) {
    checkNestingDepth(text);
    try {
        return Json::parse(text, onEvent);
    } catch (const nlohmann::json::parse_error& error) {
        fail("the JSON is malformed or truncated at byte {}", error.byte);
    }
}

/// Returns indented text with a final newline. Invalid UTF-8 is replaced, since names come from a model.
template <typename Json>
std::string formatJson(const Json& document) {
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace opscope
