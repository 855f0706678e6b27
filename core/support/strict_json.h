#pragma once

#include <cmath>
#include <set>

#include "core/support/json.h"

namespace opscope {

/// A validated object of a user-written JSON file, where an ignored key or a rounded number would change a result.
class StrictObject {
public:
    using Json = nlohmann::ordered_json;

    /// Throws unless `json` is an object whose keys are all in `keys`. `description` names the object in error
    /// messages.
    StrictObject(Json json, std::string description, std::initializer_list<std::string_view> keys)
        : json_(std::move(json)), description_(std::move(description)) {
        if (!json_.is_object()) fail("{} must be a JSON object, but has type {}", description_, json_.type_name());
        for (const auto& [key, value] : json_.items())
            if (std::ranges::find(keys, key) == keys.end())
                fail("{} has the unknown key \"{}\"; valid keys are: {}", description_, key,
                     joinText(keys, ", ", std::identity{}));
    }

    const std::string& getDescription() const { return description_; }
    bool contains(const char* key) const { return json_.contains(key); }

    /// Returns the value of `key`, or `fallback` if the key is absent. Throws unless `T` represents the value exactly.
    template <typename T>
    T get(const char* key, T fallback) const {
        if (!contains(key)) return fallback;
        const Json& value = json_[key];
        // Casting a huge float to an integer is undefined.
        const auto isOutOfRange = [](const Json& item) {
            return item.is_number_float() && std::abs(item.get<double>()) > 1e15;
        };
        if (std::is_unsigned_v<T> && value.is_number() && value.template get<double>() < 0)
            failOnValue(key, Json(fallback));
        try {
            if (std::is_floating_point_v<T> || std::ranges::none_of(value, isOutOfRange))
                if (T converted = value.get<T>(); Json(converted) == value) return converted;
        } catch (const Json::exception&) {
            failOnValue(key, Json(fallback));
        }
        failOnValue(key, Json(fallback));
    }

    /// Returns the array or object at `key`, or `empty` if the key is absent. Throws if its JSON type differs from that
    /// of `empty`.
    Json getContainer(const char* key, const Json& empty) const {
        if (contains(key) && json_[key].type() != empty.type()) failOnValue(key, empty);
        return json_.value(key, empty);
    }

private:
    [[noreturn]] void failOnValue(const char* key, const Json& example) const {
        const std::string expected = example.is_number_unsigned()  ? "a non-negative integer"
                                     : example.is_number_integer() ? "an integer"
                                     : example.is_array() && !example.empty()
                                         ? formatText("an array of {} numbers", example.size())
                                         : formatText("a valid JSON {}", example.type_name());
        fail("\"{}\" of {} is {}, but must be {}", key, description_, json_[key].dump().substr(0, 80), expected);
    }

    Json json_;
    std::string description_;
};

/// Throws on a duplicate key in an object, for which the parser would keep only the last value.
inline nlohmann::ordered_json parseJsonWithUniqueKeys(std::string_view text) {
    using Json = nlohmann::ordered_json;
    std::vector<std::set<std::string>> keysByDepth;
    return parseJson<Json>(text, [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
        if (event == Json::parse_event_t::object_start) keysByDepth.emplace_back();
        if (event == Json::parse_event_t::object_end) keysByDepth.pop_back();
        if (event == Json::parse_event_t::key && !keysByDepth.back().insert(parsed.get<std::string>()).second)
            fail("the key {} appears twice in one object", parsed.dump());
        return true;
    });
}

}  // namespace opscope
