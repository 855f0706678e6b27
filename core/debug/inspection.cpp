#include "core/debug/inspection.h"

namespace opscope {

Inspection inspectValue(std::string name, const RuntimeValue& value, const std::stop_token& stopToken) {
    Inspection inspection{std::move(name), describe(value)};
    for (const auto& [path, tensor] : flattenTensors(value)) {
        if (stopToken.stop_requested()) break;
        inspection.tensors.push_back({path.empty() ? path : path.substr(1), tensor, computeStatistics(tensor)});
    }
    return inspection;
}

}  // namespace opscope
