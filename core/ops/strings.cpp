#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "core/ops/registry.h"
#include "core/support/unicode.h"
#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"

namespace opscope::ops {
namespace {

Tensor requireStringInput(const OpContext& context, Index input) {
    Tensor x = context.getInput(input);
    if (x.type() != ElementType::String) fail("input {} is {}, but must be a string tensor", input, describe(x));
    return x;
}

Tensor computeStringConcat(OpContext& context) {
    const Tensor left = requireStringInput(context, 0);
    const Tensor right = requireStringInput(context, 1);
    return kernels::mapElements<InternedString, InternedString>(
        ElementType::String, {&left, &right}, [](InternedString a, InternedString b) {
            return InternedString(std::string(a.getView()).append(b.getView()));
        });
}

OpKernel prepareRegexFullMatch(Attributes& attributes) {
    const auto pattern = std::make_shared<const RE2>(attributes.require<std::string>("pattern"), RE2::Quiet);
    if (!pattern->ok()) fail("the pattern is not valid: {}", pattern->error());
    return [=](OpContext& context) {
        const Tensor x = requireStringInput(context, 0);
        return kernels::mapElements<InternedString>(
            ElementType::Bool, {&x}, [&](InternedString text) { return RE2::FullMatch(text.getView(), *pattern); });
    };
}

/// Splits `text` like Python's str.split.
std::vector<InternedString> splitString(std::string_view text, std::string_view delimiter, Index maxSplitCount) {
    constexpr std::string_view whitespace = " \t\n\r\f\v";
    std::vector<InternedString> substrings;
    while (true) {
        if (delimiter.empty()) text = absl::StripLeadingAsciiWhitespace(text);
        if (delimiter.empty() && text.empty()) return substrings;
        std::size_t end = delimiter.empty() ? text.find_first_of(whitespace) : text.find(delimiter);
        if (std::ssize(substrings) == maxSplitCount) end = std::string_view::npos;
        substrings.emplace_back(text.substr(0, end));
        if (end == std::string_view::npos) return substrings;
        text.remove_prefix(end + delimiter.size());
    }
}

OpKernel prepareStringSplit(Attributes& attributes) {
    return [delimiter = attributes.getString("delimiter", ""),
            maxSplitCount = attributes.getInt("maxsplit", -1)](OpContext& context) {
        const Tensor x = context.getInput(0);
        std::vector<std::vector<InternedString>> rows;
        std::vector<Index> counts;
        for (const InternedString text : kernels::toStrings(x))
            counts.push_back(std::ssize(rows.emplace_back(splitString(text.getView(), delimiter, maxSplitCount))));
        const Index width = counts.empty() ? 0 : std::ranges::max(counts);
        const Tensor output = kernels::makeCopy(Tensor::scalar(InternedString()), x.shape() + Shape{width});
        for (Index row = 0; row < std::ssize(rows); ++row)
            std::ranges::copy(rows[row], output.data<InternedString>() + row * width);
        context.setOutput(0, output);
        context.setOutput(1, Tensor::of(x.shape(), counts));
    };
}

OpKernel prepareStringNormalizer(Attributes& attributes) {
    enum class CaseAction : std::uint8_t { None, Lower, Upper };
    const auto caseAction = attributes.getEnum<CaseAction>("case_change_action", {"NONE", "LOWER", "UPPER"});
    const bool isCaseSensitive = attributes.getBool("is_case_sensitive");
    // Unicode's default case mapping is correct for every locale except Turkish and Azerbaijani.
    if (const std::string locale = attributes.getString("locale", "");
        locale.starts_with("tr") || locale.starts_with("az"))
        fail("the case rules of the locale \"{}\" are not supported", locale);
    const auto toLookupKey = [=](std::string_view word) {
        return isCaseSensitive ? std::string(word) : convertCase(word, false);
    };
    std::set<std::string> stopWords;
    for (const std::string& word : attributes.getStrings("stopwords")) stopWords.insert(toLookupKey(word));
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        requireShape(x, x.rank() == 2 ? Shape{1, -1} : Shape{-1}, "the input");
        std::vector<InternedString> keptWords;
        for (const InternedString word : kernels::toStrings(x))
            if (!stopWords.contains(toLookupKey(word.getView())))
                keptWords.push_back(caseAction == CaseAction::None
                                        ? word
                                        : InternedString(convertCase(word.getView(), caseAction == CaseAction::Upper)));
        if (keptWords.empty()) keptWords.emplace_back();
        return Tensor::of(x.shape().withValue(x.rank() - 1, std::ssize(keptWords)), keptWords);
    };
}

/// Counts the pool's n-grams in each row. Integers are converted to decimal strings.
class TfIdfVectorizer {
public:
    explicit TfIdfVectorizer(Attributes& attributes)
        : mode_(attributes.getEnum<Mode>("mode", {"TF", "IDF", "TFIDF"})),
          minGramLength_(attributes.require<Index>("min_gram_length")),
          maxSkipCount_(attributes.require<Index>("max_skip_count")),
          outputIndices_(attributes.require<std::vector<Index>>("ngram_indexes")),
          weights_(attributes.getFloats("weights")) {
        std::vector<std::string> pool = attributes.getStrings("pool_strings");
        for (const Index integer : attributes.getInts("pool_int64s")) pool.push_back(std::to_string(integer));
        std::vector<Index> starts = attributes.require<std::vector<Index>>("ngram_counts");
        maxGramLength_ = std::min(attributes.require<Index>("max_gram_length"), std::ssize(starts));
        starts.push_back(std::ssize(pool));
        if (!std::ranges::is_sorted(starts) || starts.front() < 0)
            fail("ngram_counts must be ascending offsets from 0 to the pool size {}", pool.size());
        Index ngramCount = 0;
        for (Index length = 1; length < std::ssize(starts); ++length)
            for (Index index = starts[length - 1]; index + length <= starts[length]; index += length)
                ngramIds_.emplace(std::vector(pool.begin() + index, pool.begin() + index + length), ngramCount++);
        if (weights_.empty() || mode_ == Mode::Tf) weights_.assign(ngramCount, 1);
        if (ngramCount == 0 || std::ssize(outputIndices_) < ngramCount || std::ssize(weights_) < ngramCount ||
            !Shape{std::ranges::min(outputIndices_), std::ranges::max(outputIndices_)}.isValid())
            fail(
                "the pool has {} n-grams, but must have at least one, each with a valid entry in ngram_indexes and "
                "weights",
                ngramCount);
    }

    Tensor operator()(OpContext& context) const {
        const Tensor x = context.getInput(0);
        if (x.rank() != 1) requireRank(x, 2, "the input");
        const std::vector<InternedString> words = kernels::toStrings(kernels::cast(x, ElementType::String));
        const Index width = std::ranges::max(outputIndices_) + 1;
        Tensor result = kernels::makeCopy(Tensor::scalar(0.F), x.shape().withValue(x.rank() - 1, width));
        for (Index row = 0; row < result.size() / width; ++row)
            countNgrams(std::span(words).subspan(row * x.shape().back(), x.shape().back()),
                        result.data<float>() + row * width);
        return result;
    }

private:
    enum class Mode : std::uint8_t { Tf, Idf, TfIdf };

    void countNgrams(std::span<const InternedString> words, float* row) const {
        for (Index step = 1; step - 1 <= std::min(maxSkipCount_, std::ssize(words)); ++step) {
            for (Index start = 0; start < std::ssize(words); ++start) {
                std::vector<std::string> ngram;
                for (Index index = start; index < std::ssize(words) && std::ssize(ngram) < maxGramLength_;
                     index += step) {
                    ngram.emplace_back(words[index].getView());
                    // A unigram does not depend on the skip distance, so count it only once.
                    if (std::ssize(ngram) < minGramLength_ || (ngram.size() == 1 && step > 1)) continue;
                    const auto match = ngramIds_.find(ngram);
                    if (match == ngramIds_.end()) continue;
                    float& outputValue = row[outputIndices_[match->second]];
                    outputValue = (mode_ == Mode::Idf ? 0 : outputValue) + weights_[match->second];
                }
            }
        }
    }

    Mode mode_;
    Index minGramLength_;
    Index maxGramLength_ = 0;
    Index maxSkipCount_;
    std::vector<Index> outputIndices_;
    std::vector<float> weights_;
    std::map<std::vector<std::string>, Index> ngramIds_;
};

}  // namespace

OperatorDefs getStringOperators() {
    return {
        {"RegexFullMatch", 20, 1, Category::Other, AcceptsStrides, prepareRegexFullMatch},
        {"StringConcat", 20, 2, Category::Other, AcceptsStrides, prepareFunction<computeStringConcat>},
        {"StringNormalizer", 10, 1, Category::Other, AcceptsStrides, prepareStringNormalizer},
        {"StringSplit", 20, 1, Category::Other, AcceptsStrides, prepareStringSplit},
        {"TfIdfVectorizer", 9, 1, Category::Other, AcceptsStrides, prepareClass<TfIdfVectorizer>},
    };
}

}  // namespace opscope::ops
