#include "tests/fuzz/model_mutator.h"

#include <bit>
#include <cstring>

#include <google/protobuf/unknown_field_set.h>
#include <nlohmann/json.hpp>

#include "tests/support/checks.h"

namespace opscope::test {
namespace {

using Field = google::protobuf::UnknownField;
using Fields = google::protobuf::UnknownFieldSet;
using Json = nlohmann::json;

Index generateBoundaryInteger(Random& random, Index original) {
    constexpr Index maxInteger = std::numeric_limits<Index>::max();
    if (random.nextBool()) return random.nextInt(-3, 17);
    return random.choose({0, 1, -1, original / 2, original ^ 1, ~original, 64, 65536, Index{1} << 31, Index{1} << 40,
                          Index{1} << 62, maxInteger, -maxInteger - 1});
}

double generateBoundaryFloat(Random& random) {
    constexpr auto candidates = std::to_array<double>({0, -1, 0.5, 2, 1e-30, 1e30, INFINITY, NAN});
    return candidates[random.nextInt(0, std::ssize(candidates) - 1)];
}

template <typename T>
const T& selectRandom(Random& random, const std::vector<T>& choices) {
    return choices[random.nextInt(0, std::ssize(choices) - 1)];
}

/// Mutates the protobuf wire format without a schema. Bytes that parse as a message are treated as a nested message.
class MessageMutator {
public:
    explicit MessageMutator(Random& random) : random_(random) {}

    std::string mutateMessage(const std::string& bytes) {
        visitedCount_ = 0;
        targetIndex_ = -1;
        rewriteMessage(bytes, 0);
        if (visitedCount_ == 0) return "";
        targetIndex_ = random_.nextInt(0, std::exchange(visitedCount_, 0) - 1);
        return rewriteMessage(bytes, 0);
    }

private:
    static bool isName(std::string_view bytes) {
        return std::ranges::all_of(bytes, [](unsigned char byte) { return byte >= ' '; });
    }

    /// Returns `bytes` with the field at `targetIndex_`, in depth-first order, mutated.
    std::string rewriteMessage(const std::string& bytes, int depth) {
        Fields fields;
        if (depth > 100 || isName(bytes) || !fields.ParseFromString(bytes)) return bytes;
        for (int index = 0; index < fields.field_count(); ++index) {
            Field& field = *fields.mutable_field(index);
            const bool isDelimited = field.type() == Field::TYPE_LENGTH_DELIMITED;
            if (targetIndex_ < 0 && isDelimited && isName(field.length_delimited()))
                names_.emplace_back(field.length_delimited());
            if (visitedCount_++ == targetIndex_) {
                mutateField(fields, index);
                break;
            }
            if (isDelimited)
                field.set_length_delimited(rewriteMessage(std::string(field.length_delimited()), depth + 1));
        }
        std::string result;
        return fields.SerializeToString(&result) ? result : bytes;
    }

    void mutateField(Fields& fields, int index) {
        Field& field = *fields.mutable_field(index);
        const Index choice = random_.nextInt(0, 11);
        if (choice == 0) {
            fields.DeleteSubrange(index, 1);
        } else if (choice == 1) {
            fields.AddField(Field(field));
        } else if (field.type() == Field::TYPE_VARINT) {
            field.set_varint(generateBoundaryInteger(random_, static_cast<Index>(field.varint())));
        } else if (field.type() == Field::TYPE_FIXED32) {
            field.set_fixed32(std::bit_cast<std::uint32_t>(static_cast<float>(generateBoundaryFloat(random_))));
        } else if (field.type() == Field::TYPE_LENGTH_DELIMITED) {
            field.set_length_delimited(mutateBytes(std::string(field.length_delimited())));
        }
    }

    /// Mutates a name or a tensor's raw data.
    std::string mutateBytes(std::string bytes) {
        if (isName(bytes)) return random_.nextInt(0, 4) == 0 ? "" : selectRandom(random_, names_);
        const Index integerValue = generateBoundaryInteger(random_, 3);
        const auto floatValue = static_cast<float>(generateBoundaryFloat(random_));
        const Index width = bytes.size() % 8 == 0 && random_.nextBool() ? 8 : 4;
        if (std::ssize(bytes) % width == 0)
            std::memcpy(&bytes[width * random_.nextInt(0, std::ssize(bytes) / width - 1)],
                        width == 8 || random_.nextBool() ? static_cast<const void*>(&integerValue) : &floatValue,
                        width);
        return bytes;
    }

    Random& random_;
    std::vector<std::string> names_{""};
    Index visitedCount_ = 0;
    Index targetIndex_ = -1;
};

void collectJsonValues(Json& value, std::vector<Json*>& values) {
    values.push_back(&value);
    if (value.is_structured())
        for (Json& child : value) collectJsonValues(child, values);
}

void mutateJson(Json& root, Random& random) {
    std::vector<Json*> values;
    collectJsonValues(root, values);
    Json& value = *selectRandom(random, values);
    const Json replacement = *selectRandom(random, values);
    if (value.is_number_integer())
        value = generateBoundaryInteger(random, value);
    else if (value.is_number())
        value = generateBoundaryFloat(random);
    else if (value.is_boolean())
        value = !value.get<bool>();
    else if (value.is_string() && replacement.is_string())
        value = replacement;
    else if (value.is_array() && !value.empty() && random.nextBool())
        value.erase(random.nextInt(0, std::ssize(value) - 1));
    else if (value.is_array())
        value.push_back(value.empty() ? replacement : Json(value.back()));
}

}  // namespace

std::string mutateModel(const std::string& bytes, unsigned seed) {
    Random random(seed);
    const Index mutationCount = random.nextInt(1, 3);
    if (bytes.starts_with('{')) {
        Json root = Json::parse(bytes, nullptr, false);
        for (Index index = 0; index < mutationCount; ++index) mutateJson(root, random);
        return root.is_discarded() ? "" : root.dump();
    }
    std::string mutatedBytes = bytes;
    for (Index index = 0; index < mutationCount; ++index)
        mutatedBytes = MessageMutator(random).mutateMessage(mutatedBytes);
    return mutatedBytes;
}

}  // namespace opscope::test
