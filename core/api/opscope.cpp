#include "core/api/opscope.h"

#include "core/tensor_io/npz.h"
#include "core/weights/tensor_files.h"

namespace opscope {

NamedValues loadValues(const std::filesystem::path& path) {
    NamedValues values;
    for (const auto& [name, value] : readTensorFile(path)) values[name] = value;
    return values;
}

void saveValues(const NamedValues& values, const std::filesystem::path& path) {
    saveNpz(
        [&](ArraySink addArray) {
            for (const auto& [name, value] : values) addArray(name, value);
        },
        path);
}

}  // namespace opscope
