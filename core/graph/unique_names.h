#pragma once

#include <unordered_map>
#include <unordered_set>

#include "kernels/tensor/error.h"
#include "kernels/tensor/index.h"

namespace opscope {

/// Generates unique names. A name that is already used gets the separator and a number, starting at 2.
class UniqueNames {
public:
    explicit UniqueNames(char separator = '_') : separator_(separator) {}

    std::string makeUnique(const std::string& baseName) {
        std::string name = baseName;
        while (!usedNames_.insert(name).second)
            name = formatText("{}{}{}", baseName, separator_, ++collisionCounts_[baseName] + 1);
        return name;
    }

private:
    char separator_;
    std::unordered_set<std::string> usedNames_;
    std::unordered_map<std::string, Index> collisionCounts_;
};

}  // namespace opscope
