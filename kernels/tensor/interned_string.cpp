#include "kernels/tensor/interned_string.h"

#include <mutex>
#include <unordered_set>

namespace opscope {

InternedString::InternedString(std::string_view text) {
    if (text.empty()) return;
    static std::mutex mutex;
    // Never destroyed, since a static tensor may outlive any static table.
    static auto* const table = new std::unordered_set<std::string>;
    const std::scoped_lock lock(mutex);
    interned_ = &*table->emplace(text).first;
}

}  // namespace opscope
