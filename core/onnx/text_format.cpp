#include "core/onnx/text_format.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <onnx/defs/parser.h>
#include <re2/re2.h>

#include "core/onnx/lazy_parser.h"
#include "core/support/nesting_depth.h"
#include "core/support/unicode.h"
#include "kernels/tensor/error.h"

namespace opscope::onnx_format {
namespace {

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

class FirstErrorCollector : public google::protobuf::io::ErrorCollector {
public:
    void RecordError(int line, google::protobuf::io::ColumnNumber column, std::string_view message) override {
        if (text.empty()) text = formatText("line {}, column {}: {}", line + 1, column + 1, message);
    }

    std::string text;
};

void parseProtobufText(const std::string& text, onnx::ModelProto& model) {
    FirstErrorCollector error;
    google::protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&error);
    parser.SetRecursionLimit(maxMessageDepth);
    if (!parser.ParseFromString(text, &model)) fail("invalid protobuf text format: {}", error.text);
}

void parseOnnxSyntax(const std::string& text, onnx::ModelProto& model) {
    checkNestingDepth(text, maxMessageDepth);  // ONNX's parser recurses without a limit
    const Utf8Locale locale;                   // the parser reads floats with the C library
    std::string reason;
    try {
        const onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str());
        if (status.IsOK()) return;
        reason = status.ErrorMessage();
    } catch (const std::exception& error) {
        reason = error.what();
    }
    std::ranges::replace(reason, '\n', ' ');
    fail("invalid ONNX text syntax: {}", reason.substr(0, 300));
}

}  // namespace

void parseText(const SourceFile& file, onnx::ModelProto& model) {
    // Detect the format from the start of the file, so that a large file of another format is not read in full.
    std::string head = file.read(0, std::min<Index>(file.size(), 1 << 20));
    const Index bomLength = head.starts_with(byteOrderMark) ? std::ssize(byteOrderMark) : 0;
    head.erase(0, bomLength);
    const auto matchesPrefix = [&](const std::string& pattern) {
        return RE2::PartialMatch(head, RE2(R"(^(?:\s|#[^\n]*\n)*)" + pattern, RE2::Latin1));
    };
    if (matchesPrefix(R"([a-z_]+\s*[:{])"))
        parseProtobufText(file.read(bomLength, file.size() - bomLength), model);
    else if (matchesPrefix(R"((?:<\s*\w+\s*:|[\w"./]+\s*\())"))
        parseOnnxSyntax(file.read(bomLength, file.size() - bomLength), model);
    else
        fail("the file is text that starts with \"{}\", which is neither of ONNX's text formats",
             head.substr(0, std::min<std::size_t>(head.find_first_of("\r\n"), 48)));
}

std::string toText(const onnx::ModelProto& model) {
    std::string text;
    if (!google::protobuf::TextFormat::PrintToString(model, &text)) fail("the model cannot be written as text");
    return text;
}

}  // namespace opscope::onnx_format
