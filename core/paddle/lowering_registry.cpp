#include "core/paddle/lowering_registry.h"

#include <unordered_map>

#include "core/ops/operator_list.h"

namespace opscope::paddle {
namespace {

using DefsByName = std::unordered_map<std::string_view, LoweringDef>;

DefsByName buildRegistry(bool isPir) {
    DefsByName definitions;
    for (const auto getLowerings : {getActivationLowerings,    getArithmeticLowerings,    getDataMovementLowerings,
                                    getArrayLowerings,         getBoxLowerings,           getControlFlowLowerings,
                                    getConvolutionLowerings,   getCreationLowerings,      getImageLowerings,
                                    getIndexingLowerings,      getInterpolationLowerings, getMatMulLowerings,
                                    getNormalizationLowerings, getPoolingLowerings,       getQuantizationLowerings,
                                    getRecurrentLowerings,     getReductionLowerings,     getSearchLowerings,
                                    getSignalLowerings,        getSliceLowerings,         getNmsLowerings})
        for (const LoweringDef& definition : getLowerings())
            for (const std::string_view name : ops::splitOperatorList(
                     isPir || definition.legacyNames == "=" ? definition.pirNames : definition.legacyNames))
                definitions.emplace(name, definition);
    return definitions;
}

// Some names, such as `sum` and `matmul`, denote different operators in the two formats.
const DefsByName& getRegistry(bool isPir) {
    if (isPir) {
        static const DefsByName pir = buildRegistry(true);
        return pir;
    }
    static const DefsByName legacy = buildRegistry(false);
    return legacy;
}

}  // namespace

const LoweringDef* findLowering(std::string_view type, bool isPir) {
    if (isPir && type.ends_with('_')) type.remove_suffix(1);
    const auto match = getRegistry(isPir).find(type);
    return match == getRegistry(isPir).end() ? nullptr : &match->second;
}

std::vector<std::string_view> listOperatorNames(bool isPir) {
    std::vector<std::string_view> names;
    for (const auto& [name, definition] : getRegistry(isPir)) names.push_back(name);
    std::ranges::sort(names);
    return names;
}

}  // namespace opscope::paddle
