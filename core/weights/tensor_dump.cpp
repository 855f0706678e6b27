#include "core/weights/tensor_dump.h"

#include "core/io/format_detection.h"
#include "core/support/file_extension.h"
#include "core/tensor_io/npy.h"
#include "core/weights/tensor_files.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

/// Also matches by extension, so that a corrupt file is reported rather than skipped.
bool isTensorFile(const fs::path& path) {
    if (hasExtension(path, {".npy", ".npz"})) return true;
    const std::string head = FileRange::open(path).read(0, 1 << 16);
    const auto containsText = [&](std::string_view text) { return head.find(text) != std::string::npos; };
    // \x93NUMPY in base64
    return head.starts_with(npyMagic) || (head.starts_with("PK") && containsText(".npy")) ||
           (hasJsonSignature(head) && (containsText("k05VTVBZ") || containsText("\"polygraphy_class\"")));
}

std::vector<fs::path> listTensorFiles(const fs::path& directory) {
    std::vector<fs::path> files;
    for (fs::recursive_directory_iterator entry(directory); entry != fs::end(entry); ++entry) {
        const fs::path& path = entry->path();
        if (hasModelFileName(path) && entry.depth() == 0) return {};
        // macOS adds a "._" AppleDouble file for each file.
        if (!entry->is_regular_file() || path.filename().string().starts_with("._")) continue;
        if (getExtension(path) == ".pb" || isTensorFile(path)) files.push_back(path);
    }
    std::ranges::sort(files);
    // Each of Polygraphy's files is one iteration.
    if (!files.empty() && getExtension(files.front()) == ".json") files.resize(1);
    return files;
}

}  // namespace

bool isTensorDump(const fs::path& path) {
    return fs::is_directory(path) ? !listTensorFiles(path).empty() : isTensorFile(path);
}

TensorDump readTensorDump(const fs::path& path) {
    const bool isDirectory = fs::is_directory(path);
    TensorDump dump{.files = isDirectory ? listTensorFiles(path) : std::vector{path}};
    for (const fs::path& file : dump.files) {
        for (NamedRuntimeValue& tensor : readTensorFile(file)) {
            if (tensor.name.empty())
                tensor.name = (isDirectory ? file.lexically_relative(path) : file.filename()).replace_extension();
            dump.tensors.push_back(std::move(tensor));
        }
    }
    if (dump.tensors.empty()) fail("\"{}\" contains no tensors", path.string());
    return dump;
}

}  // namespace opscope
