#include "core/processing/labels.h"

#include <algorithm>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "core/io/source_file.h"
#include "core/io/text_file.h"
#include "core/support/unicode.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

using LabelSpan = std::span<const std::string>;

bool isWhitespace(const std::string& label) {
    static const RE2 pattern(R"([\s\pZ]*)");
    return RE2::FullMatch(label, pattern);
}

/// Returns whether `labels` is a text recognizer's character dictionary. A few entries in PaddleOCR's dictionaries have
/// several code points.
bool isCharacterDictionary(LabelSpan labels) {
    static const RE2 character(R"(.?|\(blank\))");
    const auto isCharacter = [](const std::string& label) { return RE2::FullMatch(label, character); };
    return 10 * std::ranges::count_if(labels, isCharacter) >= 9 * std::ssize(labels);
}

bool isBackgroundLabel(const std::string& label) {
    static const RE2 pattern(R"((?i)[\W_\d]*(background|dummy)[\W_]*|\?\?\?)");
    return RE2::FullMatch(label, pattern);
}

/// Names a whitespace label, which would be invisible.
std::string formatLabel(const std::string& label) {
    if (!isWhitespace(label)) return std::string(absl::StripAsciiWhitespace(label));
    if (label.empty()) return "(blank)";
    return label[0] == ' ' ? "(space)" : formatText("(U+{:04X})", static_cast<int>(fromUtf8(label)[0]));
}

std::vector<std::string> formatLabels(LabelSpan labels) {
    std::vector<std::string> names(labels.size());
    std::ranges::transform(labels, names.begin(), formatLabel);
    return names;
}

}  // namespace

std::vector<std::string> readLabelFile(const std::filesystem::path& path) {
    const std::string text =
        absl::StrReplaceAll(decodeText(SourceFile(path).readAll()), {{"\r\n", "\n"}, {"\r", "\n"}});
    std::vector<std::string> labels = absl::StrSplit(text, '\n');
    while (!labels.empty() && labels.back().empty()) labels.pop_back();
    if (labels.empty()) fail("the label file \"{}\" is empty", path.string());
    return labels;
}

AlignedLabels alignLabels(const std::vector<std::string>& labels, Index classCount) {
    if (labels.empty()) return {};
    LabelSpan lines = labels;
    const bool isDictionary = isCharacterDictionary(lines);
    // A leading or trailing whitespace line is dropped if it exceeds the class count, or if it ends a list of words.
    const auto hasExcess = [&] { return std::ssize(lines) > classCount; };
    while (lines.size() > 1 && (hasExcess() || !isDictionary) && isWhitespace(lines.back()))
        lines = lines.first(lines.size() - 1);
    while (lines.size() > 1 && hasExcess() && isWhitespace(lines[0])) lines = lines.subspan(1);

    const Index missingCount = classCount - std::ssize(lines);
    if (missingCount == 0) return {formatLabels(lines)};
    const std::string counts = formatText("{} labels for {} classes: ", lines.size(), classCount);
    if (missingCount == -1 && isBackgroundLabel(lines[0]))
        return {formatLabels(lines.subspan(1)), counts + "the first label, for the background, is skipped"};
    // CTC's blank is class 0, and PaddleOCR's use_space_char appends a space.
    const bool impliesBlank =
        isDictionary && lines[0] != "(blank)" && (missingCount == 2 || (missingCount == 1 && !lines[0].empty()));
    // TensorFlow's ImageNet models have a background class before the 1,000 usual ones.
    const bool impliesBackground =
        classCount == 1001 && missingCount == 1 && !isBackgroundLabel(lines[0]) && !isWhitespace(lines[0]);
    if (!impliesBlank && !impliesBackground) return {{}, counts + "each class needs one line, so no labels are shown"};
    std::vector<std::string> names = formatLabels(lines);
    names.insert(names.begin(), impliesBlank ? "(blank)" : "(background)");
    if (missingCount == 2) names.emplace_back("(space)");
    return {names, counts + (!impliesBlank       ? "class 0 is the background"
                             : missingCount == 1 ? "class 0 is the CTC blank"
                                                 : "class 0 is the CTC blank, and the last is a space")};
}

}  // namespace opscope
