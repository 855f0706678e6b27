#include "core/tensor_io/polygraphy.h"

#include <cstring>

#include <absl/strings/escaping.h>
#include <re2/re2.h>

#include "core/support/json.h"
#include "core/tensor_io/npy.h"

namespace opscope {

std::vector<NamedRuntimeValue> readPolygraphy(const std::string& text) {
    try {
        const nlohmann::json root = parseJson(text);
        std::vector<NamedRuntimeValue> arrays;
        const bool isRunResults = root.is_object() && root.value("polygraphy_class", nlohmann::json()) == "RunResults";
        const nlohmann::json& tensors = isRunResults      ? root.at("lst").at(0).at(1).at(0).at("outputs")
                                        : root.is_array() ? root.at(0)
                                                          : root;
        for (const auto& [name, item] : tensors.items()) {
            const nlohmann::json& entry = isRunResults ? item.at("values") : item;
            std::string bytes;
            if (!absl::Base64Unescape(entry.at("array").get_ref<const std::string&>(), &bytes))
                fail("the array \"{}\" is not valid base64", name);
            std::string_view remaining = bytes;
            arrays.push_back({name, readNpy(std::ssize(bytes), [&](std::span<std::byte> target) {
                                  if (target.size() > remaining.size()) fail("the array \"{}\" is truncated", name);
                                  std::memcpy(target.data(), remaining.data(), target.size());
                                  remaining.remove_prefix(target.size());
                              })});
        }
        return arrays;
    } catch (const nlohmann::json::exception&) {
        fail("the JSON is not in the format of Polygraphy's --save-inputs or --save-outputs");
    }
}

std::optional<std::filesystem::path> findPolygraphyIteration(const std::filesystem::path& path) {
    static const RE2 iterationName(R"(\d+\.json)");
    std::optional<std::filesystem::path> first;
    std::error_code notDirectory;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(path, notDirectory))
        if (RE2::FullMatch(file.filename().string(), iterationName) && (!first || file < *first)) first = file;
    return first;
}

}  // namespace opscope
