#include "core/io/format_detection.h"

#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "core/support/file_extension.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

struct ForeignFormat {
    std::string_view name;
    /// How to obtain a supported model.
    std::string_view advice;
};

std::string_view skipBomAndWhitespace(std::string_view head) {
    return head.substr(std::min(head.find_first_not_of("\xef\xbb\xbf \t\r\n"), head.size()));
}

bool isWebPage(std::string_view head) {
    const std::string_view text = skipBomAndWhitespace(head);
    return text.starts_with('<') && isText(text) &&
           std::ranges::any_of(std::array{"<!doctype html", "<html", "<head>", "<body", "<error>"},
                               [&](const char* tag) { return absl::StrContainsIgnoreCase(text, tag); });
}

std::optional<ForeignFormat> detectForeignFormat(std::string_view head, const std::string& name) {
    const auto containsText = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
    const auto hasSignatureAt = [&](std::size_t offset, std::string_view text) {
        return head.find(text, offset) == offset;
    };
    const bool isZip = head.starts_with("PK\3\4");
    const bool isPickle = head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
    if ((isZip && (containsText("/data.pkl") || containsText("/data/0"))) ||
        (isPickle && containsText("\x6c\xfc\x9c\x46\xf9")) ||
        ((isZip || isPickle) && hasExtension(name, {".pt", ".pth", ".pt2"})))
        return ForeignFormat{"a PyTorch file", "Export the model with torch.onnx.export, and open the .onnx file"};
    if (isPickle)
        return ForeignFormat{"a Python pickle, such as a PyTorch or Paddle checkpoint",
                             "Export the model with torch.onnx.export or paddle.jit.save, and open that"};
    if (head.starts_with("\x93NUMPY") || (isZip && containsText(".npy")))
        return ForeignFormat{"a file of NumPy arrays", "Open a model, and pass this file as --inputs or --weights"};
    if (head.starts_with("\x89HDF") || (isZip && hasExtension(name, {".keras"})))
        return ForeignFormat{"a Keras or HDF5 file", "Convert it with tf2onnx, and open the .onnx file"};
    if (isZip) return ForeignFormat{"a zip archive", "Extract it, and open the model inside"};
    if (hasSafetensorsSignature(head))
        return ForeignFormat{"a safetensors file, which has weights but no graph",
                             "Export the model with torch.onnx.export or Optimum, and open the .onnx file"};
    if (hasSignatureAt(4, "TFL3"))
        return ForeignFormat{"a TFLite model", "Convert it with tf2onnx, and open the .onnx file"};
    if (hasSignatureAt(4, "ORTM"))
        return ForeignFormat{"in ONNX Runtime's own format", "Open the .onnx file that it was converted from"};
    if (head.starts_with("GGUF")) return ForeignFormat{"a GGUF file", "Open an ONNX export of the model"};
    if (skipBomAndWhitespace(head).starts_with("<?xml") && containsText("<net "))
        return ForeignFormat{"an OpenVINO model", "Open the ONNX or Paddle model that it was converted from"};
    if (head.starts_with("\x89PNG") || head.starts_with("\xff\xd8\xff"))
        return ForeignFormat{"an image", "Open a model, and pass this file as one of its inputs"};
    return std::nullopt;
}

}  // namespace

bool isText(std::string_view head) {
    return std::ranges::none_of(head, [](unsigned char byte) { return byte < ' ' && !absl::ascii_isspace(byte); });
}

bool hasJsonSignature(std::string_view head) {
    return isText(head) && skipBomAndWhitespace(head).find_first_of("{[") == 0;
}

bool hasSafetensorsSignature(std::string_view head) {
    // The file starts with an 8-byte header length, followed by the JSON header.
    return head.size() > 8 && head.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

void rejectPlaceholderFile(const FileRange& file, const std::string& name) {
    const std::string head = file.read(0, sniffByteCount);
    if (head.starts_with("version https://git-lfs"))
        fail("\"{}\" is a Git LFS pointer, not the actual file. Fetch the file with `git lfs pull`", name);
    if (isWebPage(head))
        fail("\"{}\" is a web page, not the actual file. Download the file again from its raw or download link", name);
}

void rejectKnownForeignFormat(const FileRange& file, const std::string& name, ExpectedContent expected) {
    rejectPlaceholderFile(file, name);
    const std::string head = file.read(0, sniffByteCount);
    if (head.find_first_not_of('\0') == std::string::npos)
        fail("\"{}\" {}, probably from a failed download or export. Download or export the file again", name,
             head.empty() ? "is empty" : "starts with only zeros");
    if (expected == ExpectedContent::Model && hasJsonSignature(head))
        fail(
            "\"{}\" is JSON, but not a model. Open an .onnx file, or the graph that Paddle saves beside its .pdiparams",
            name);
    const std::optional<ForeignFormat> format = detectForeignFormat(head, name);
    if (format && expected == ExpectedContent::Model)
        fail("\"{}\" is {}; Opscope opens ONNX and Paddle models. {}", name, format->name, format->advice);
    if (format && !head.starts_with("\x93NUMPY") && head.find(".npy") == std::string::npos &&
        !hasSafetensorsSignature(head))
        fail("\"{}\" is {}, not a tensor file. Save the tensors with numpy.savez", name, format->name);
}

}  // namespace opscope
