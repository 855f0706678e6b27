#include "core/ops/operator_list.h"

#include <absl/strings/str_split.h>

namespace opscope::ops {

std::vector<std::string_view> splitOperatorList(std::string_view operators) {
    return absl::StrSplit(operators, ' ', absl::SkipEmpty());
}

}  // namespace opscope::ops
