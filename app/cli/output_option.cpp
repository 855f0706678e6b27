#include "app/cli/output_option.h"

#include <iostream>

#include "core/io/output_file.h"
#include "core/support/file_extension.h"

namespace opscope::app {

void prepareOutputOption(const std::filesystem::path& path, std::string_view extension, bool printsJson) {
    if (path.empty()) return;
    requireOutputExtension(path, extension);
    const OutputTarget target = resolveOutputTarget(path);
    // Opening fails on a missing or read-only directory, and changes nothing unless the file is committed.
    if (!target.isStream) const OutputFile probe(path);
    if (target.descriptor != STDOUT_FILENO) return;
    if (printsJson) fail("\"{}\" and --json would both write to the standard output", path.string());
    std::cout.rdbuf(std::cerr.rdbuf());
}

void prepareTextOutputOption(const std::filesystem::path& path, std::string_view extension, bool printsJson) {
    const bool suggestsFormat =
        hasModelFileName(path) || hasExtension(path, {".bin", ".csv", ".data", ".gz", ".json", ".mpk", ".npy", ".npz",
                                                      ".onnx_data", ".pb", ".safetensors", ".tar", ".yaml", ".yml"});
    prepareOutputOption(path, suggestsFormat ? extension : "", printsJson);
}

}  // namespace opscope::app
