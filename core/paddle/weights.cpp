#include "core/paddle/weights.h"

#include <cstring>

#include <paddle_program.pb.h>

#include "kernels/tensor/error.h"

namespace opscope::paddle {
namespace {

constexpr Index maxDescriptorBytes = 1024;

/// Reads the tensors of a weights file sequentially.
class TensorStreamReader {
public:
    explicit TensorStreamReader(FileRange range) : range_(std::move(range)) {}

    Index getRemainingBytes() const { return range_.size - position_; }

    WeightPtr readTensor(const Variable& variable) {
        const bool isVersionValid = readScalar<std::uint32_t>() == 0;
        // Skip the LoD (sequence offsets), which weights do not use.
        for (auto lodLevelCount = readScalar<std::uint64_t>(); isVersionValid && lodLevelCount > 0; --lodLevelCount)
            skip(readScalar<Index>());
        const bool isTensorVersionValid = isVersionValid && readScalar<std::uint32_t>() == 0;
        const Index length = readScalar<std::int32_t>();
        wire::TensorType descriptor;
        if (!isTensorVersionValid || length > maxDescriptorBytes ||
            !descriptor.ParseFromString(range_.read(skip(length), length)))
            fail("has no valid tensor header at the expected offset of \"{}\"", variable.name);
        const ElementType type = decodeDtype(descriptor.element_type());
        const Shape shape(std::span(descriptor.dims().data(), descriptor.dims_size()));
        if (type == ElementType::Undefined || !shape.isValid() || !matchesDeclaredType(variable.type, type, shape))
            fail("contains {}, but the graph declares \"{}\" as {}; the two files are from different exports",
                 describe(type, shape), variable.name, toString(variable.type));
        const Index start = skip(shape.getElementCount() * getByteWidth(type));
        return std::make_shared<const Weight>(type, shape, Weight::FileLocation{range_.file, range_.offset + start});
    }

private:
    static bool matchesDeclaredType(const ValueType& declared, ElementType type, const Shape& shape) {
        if (!declared.dimensions) return true;
        // A recurrent layer's dropout state may have any size.
        if (declared.elementType == ElementType::UInt8 && declared.dimensions->size() <= 1 && shape.rank() <= 1)
            return true;
        const auto matchesDimension = [](const Dimension& dimension, Index size) {
            return !dimension.isStatic() || dimension.size == size;
        };
        return declared.elementType == type && std::ranges::equal(*declared.dimensions, shape, matchesDimension);
    }

    /// Skips `count` bytes and returns their start offset.
    Index skip(Index count) {
        if (count < 0 || count > getRemainingBytes())
            fail("is truncated at byte {}, in the middle of a tensor", range_.size);
        return std::exchange(position_, position_ + count);
    }

    template <typename T>
    T readScalar() {
        T value{};
        std::memcpy(&value, range_.read(skip(sizeof(T)), sizeof(T)).data(), sizeof(T));
        return value;
    }

    FileRange range_;
    Index position_ = 0;
};

WeightPtr makeUnreadableWeight(const Variable& variable, const std::string& reason) {
    return std::make_shared<const Weight>(variable.type.elementType, variable.type.getStaticShape().value_or(Shape{}),
                                          Weight::Unreadable{reason});
}

/// A combined file stores no names; its weights are sorted by name.
std::map<std::string_view, VariableId> getPersistablesByName(const Program& program) {
    std::map<std::string_view, VariableId> persistables;
    for (const Variable& variable : program.variables)
        if (variable.isPersistable) persistables.emplace(variable.name, variable.storage);
    return persistables;
}

Weights readTensors(const Program& program, const FileRange& range, const std::string& fileName,
                    const std::map<std::string_view, VariableId>& persistables) {
    try {
        if (!hasWeightsHeader(range.read(0, 16)) && !persistables.empty()) fail("is not in Paddle's weights format");
        TensorStreamReader reader(range);
        Weights weights;
        for (const auto& [name, id] : persistables) weights[id] = reader.readTensor(program.variables[id]);
        if (reader.getRemainingBytes() > 0)
            fail("has {} extra bytes after the graph's last weight; the two files are from different exports",
                 reader.getRemainingBytes());
        return weights;
    } catch (const Error& error) {
        fail("the weights file \"{}\" {}", fileName, std::string(error.what()));
    }
}

}  // namespace

bool hasWeightsHeader(std::string_view header) {
    constexpr std::string_view zeros("\0\0\0\0\0\0\0", 7);
    return header.size() >= 16 && header.starts_with(zeros.substr(0, 4)) && header.substr(5).starts_with(zeros);
}

Weights readCombinedWeights(const Program& program, FunctionRef<FileRange()> openFile, const std::string& fileName) {
    try {
        const std::map<std::string_view, VariableId> persistables = getPersistablesByName(program);
        Weights weights = readTensors(program, openFile(), fileName, persistables);
        // PIR may list one parameter twice.
        for (const Variable& variable : program.variables)
            if (variable.isPersistable) weights[variable.storage] = weights[persistables.at(variable.name)];
        return weights;
    } catch (const Error& error) {
        // If one tensor is at the wrong offset, any other may be too.
        return makeMissingWeights(program, error.what());
    }
}

Weights readSeparateWeights(const Program& program, FunctionRef<FileRange(const std::string&)> openFile) {
    Weights weights;
    for (const Variable& variable : program.variables) {
        if (!variable.isPersistable) continue;
        try {
            weights.merge(
                readTensors(program, openFile(variable.name), variable.name, {{variable.name, variable.storage}}));
        } catch (const Error& error) {
            weights[variable.storage] = makeUnreadableWeight(variable, error.what());
        }
    }
    return weights;
}

Weights makeMissingWeights(const Program& program, const std::string& reason) {
    Weights weights;
    for (const Variable& variable : program.variables)
        if (variable.isPersistable) weights[variable.storage] = makeUnreadableWeight(variable, reason);
    return weights;
}

}  // namespace opscope::paddle
