#include "core/graph/nchwc_block_size.h"

#include <cmath>
#include <cstdlib>
#include <numeric>
#include <unordered_map>

#include "kernels/base/cast.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

constexpr std::string_view blockSizeKey = "opscope.nchwc_block_size";
constexpr const char* blockSizeVariable = "OPSCOPE_NCHWC_BLOCK_SIZE";
constexpr Index narrowBlockSize = 8;
constexpr Index wideBlockSize = 16;

std::optional<Index> parseBlockSize(std::string_view text) {
    for (const Index size : {narrowBlockSize, wideBlockSize})
        if (text == std::to_string(size)) return size;
    return std::nullopt;
}

std::optional<Index> findRecordedBlockSize(const Model& model) {
    for (const auto& [key, value] : model.metadata)
        if (key == blockSizeKey) return parseBlockSize(value);
    return std::nullopt;
}

Index getIntegerAttribute(const Node& node, std::string_view name, Index fallback) {
    const auto match = std::ranges::find(node.attributes, name, &Attribute::name);
    const Index* value = match == node.attributes.end() ? nullptr : std::get_if<Index>(&match->value);
    return value ? *value : fallback;
}

/// Returns input 1 if it is a readable, non-empty constant of rank `rank`, else null.
const Weight* findSecondOperand(const Model& model, const Node& node, Index rank) {
    if (node.inputs.size() < 2 || node.inputs[1] == noId) return nullptr;
    const Weight* weight = model.values[node.inputs[1]].weight.get();
    const bool isUsable = weight && weight->getError().empty() && weight->getShape().rank() == rank &&
                          weight->getShape().isValid() && weight->getShape().getElementCount() > 0;
    return isUsable ? weight : nullptr;
}

const Weight* findNchwcConvWeight(const Model& model, const Node& node) {
    return node.domain == nchwcDomain && node.op == "Conv" ? findSecondOperand(model, node, 4) : nullptr;
}

/// Finds the channel counts and shapes that only one block size explains.
class StructureEvidence {
public:
    explicit StructureEvidence(const Model& model) : model_(model) {
        for (const Graph& graph : model.graphs)
            for (const NodeId id : graph.nodes) visit(model.nodes[id]);
    }

    std::optional<Index> getBlockSize() const {
        if (requiresNarrow_) return narrowBlockSize;
        // Without a ReorderOutput the model is a fragment, whose inputs may be blocked already.
        if (requiresWide_ || (readsUnblockedNarrowInput_ && hasReorderOutput_)) return wideBlockSize;
        return std::nullopt;
    }

private:
    /// Zero stands for an unknown count.
    struct BlockedTensor {
        Index paddedChannelCount = 0;
        Index channelCount = 0;
    };

    void visit(const Node& node) {
        if (node.inputs.empty() || node.outputs.empty() || node.inputs[0] == noId || node.outputs[0] == noId) return;
        const auto match = blocked_.find(node.inputs[0]);
        const bool isInputBlocked = match != blocked_.end();
        const bool isNchwc = node.domain == nchwcDomain;
        if (!isNchwc && !isInputBlocked) return;

        BlockedTensor tensor = isInputBlocked ? match->second : BlockedTensor{};
        if (isNchwc && node.op == "ReorderOutput") {
            hasReorderOutput_ = true;
            checkPadding({tensor.paddedChannelCount, getIntegerAttribute(node, "channels", 0)});
            return;
        }
        if (isNchwc && node.op == "ReorderInput") {
            const auto& dimensions = model_.values[node.inputs[0]].type.dimensions;
            if (dimensions && dimensions->size() == 4)
                tensor = {0, (*dimensions)[getIntegerAttribute(node, "channels_last", 0) != 0 ? 3 : 1].size};
        } else if (node.op == "Conv") {
            tensor = visitConv(node, tensor, isInputBlocked);
        } else if (node.op == "Concat") {
            tensor = {};
        } else if (node.op == "Reshape") {
            visitReshape(node);
            tensor = {};
        }
        blocked_[node.outputs[0]] = tensor;
    }

    BlockedTensor visitConv(const Node& node, const BlockedTensor& input, bool isInputBlocked) {
        const Weight* weight = findNchwcConvWeight(model_, node);
        const Index groupCount = getIntegerAttribute(node, "group", 1);
        if (!weight || groupCount < 1 || groupCount > weight->getShape()[0]) return {};
        const Index outputCount = weight->getShape()[0];
        const Index groupInputCount = weight->getShape()[1];
        requiresNarrow_ |= outputCount % wideBlockSize != 0;
        if (groupCount > 1 && groupInputCount > 1)
            requiresNarrow_ |= groupInputCount % wideBlockSize != 0 || outputCount / groupCount % wideBlockSize != 0;
        if (isInputBlocked || groupCount * groupInputCount >= wideBlockSize) {
            requiresNarrow_ |= groupCount * groupInputCount % wideBlockSize != 0;
            checkPadding({groupCount * groupInputCount, input.channelCount});
        } else {
            // Only an input with fewer channels than a block is read without a ReorderInput.
            requiresWide_ |= groupInputCount > narrowBlockSize;
            readsUnblockedNarrowInput_ |= groupInputCount == narrowBlockSize;
        }
        return {outputCount, 0};
    }

    /// A broadcasting Add or Mul is wrapped in reshapes to [N, C / B, H, W, B] and back.
    void visitReshape(const Node& node) {
        const Weight* shape = findSecondOperand(model_, node, 1);
        if (!shape || shape->getShape()[0] != 5 || shape->getType() != ElementType::Int64) return;
        const Index lastSize = kernels::toIntegers(shape->readUncached()).back();
        requiresNarrow_ |= lastSize == narrowBlockSize;
        requiresWide_ |= lastSize == wideBlockSize;
    }

    void checkPadding(const BlockedTensor& tensor) {
        requiresWide_ |= tensor.channelCount > 0 && tensor.paddedChannelCount - tensor.channelCount >= narrowBlockSize;
    }

    const Model& model_;
    std::unordered_map<ValueId, BlockedTensor> blocked_;
    bool requiresNarrow_ = false;
    bool requiresWide_ = false;
    bool readsUnblockedNarrowInput_ = false;
    bool hasReorderOutput_ = false;
};

/// Trained filters differ in magnitude, and the output channel is a weight's innermost axis. So the magnitudes of 8
/// consecutive weights correlate with the next 8 at block size 8, but only with the 8 after those at block size 16.
class WeightEvidence {
public:
    explicit WeightEvidence(const Model& model) {
        Index sampledCount = 0;
        for (const Node& node : model.nodes) {
            const Weight* weight = findNchwcConvWeight(model, node);
            if (!weight || weight->getType() != ElementType::Float32) continue;
            const Shape& shape = weight->getShape();
            const Index rowSize = shape.dropFront(1).getElementCount();
            addSample(kernels::toDoubles(weight->readRows(0, std::min(shape[0], ceilDiv(sampleSize, rowSize)))));
            if (++sampledCount == maxSampleCount) break;
        }
    }

    std::optional<Index> getBlockSize() const {
        // Untrained weights show no correlation at either lag.
        constexpr double minZScore = 8;
        if (!(lagTwoSum_ > minZScore * std::sqrt(lagTwoSquareSum_))) return std::nullopt;
        if (lagOneSum_ > 0.7 * lagTwoSum_) return narrowBlockSize;
        if (lagOneSum_ < 0.3 * lagTwoSum_) return wideBlockSize;
        return std::nullopt;
    }

private:
    static constexpr Index sampleSize = 8192;
    static constexpr Index maxSampleCount = 32;

    void addSample(std::vector<double> values) {
        const Index vectorCount = std::min(std::ssize(values), sampleSize) / narrowBlockSize;
        const auto getVector = [&](Index index) {
            return std::span(values).subspan(index * narrowBlockSize, narrowBlockSize);
        };
        for (Index index = 0; index < vectorCount; ++index) {
            // Normalizing removes the magnitude that a whole input channel or tap shares.
            const std::span<double> vector = getVector(index);
            double sum = 0;
            for (const double value : vector) sum += std::abs(value);
            for (double& value : vector)
                value = sum > 0 && std::isfinite(sum) ? std::abs(value) / sum - 1.0 / narrowBlockSize : 0;
            if (index < 2) continue;
            const double lagTwo = std::inner_product(vector.begin(), vector.end(), getVector(index - 2).begin(), 0.0);
            lagOneSum_ += std::inner_product(vector.begin(), vector.end(), getVector(index - 1).begin(), 0.0);
            lagTwoSum_ += lagTwo;
            lagTwoSquareSum_ += lagTwo * lagTwo;
        }
    }

    double lagOneSum_ = 0;
    double lagTwoSum_ = 0;
    double lagTwoSquareSum_ = 0;
};

std::optional<Index> readBlockSizeVariable() {
    const char* variableText = std::getenv(blockSizeVariable);
    if (!variableText) return std::nullopt;
    if (!parseBlockSize(variableText))
        fail("{} is \"{}\", but must be 8 or 16", blockSizeVariable, std::string(variableText));
    return parseBlockSize(variableText);
}

/// Adds a note unless the block size is certain.
std::optional<Index> inferBlockSize(Model& model) {
    if (const std::optional<Index> size = StructureEvidence(model).getBlockSize()) return size;
    if (const std::optional<Index> size = readBlockSizeVariable()) return size;
    const std::optional<Index> size = WeightEvidence(model).getBlockSize();
    const std::string outcome = size ? formatText("the weights indicate {}", *size) : "8 is assumed";
    model.diagnostics.push_back(
        {noId,
         formatText("the model does not record the block size of its {} operators, and {}; to "
                    "override it, set {} to 16 if it was saved on a CPU with AVX-512, else to 8",
                    nchwcDomain, outcome, blockSizeVariable),
         Diagnostic::Severity::Note});
    return size;
}

}  // namespace

void resolveNchwcBlockSize(Model& model) {
    const auto firstNode = std::ranges::find(model.nodes, nchwcDomain, &Node::domain);
    if (firstNode == model.nodes.end() || findRecordedBlockSize(model)) return;
    try {
        if (const std::optional<Index> size = inferBlockSize(model)) {
            std::erase_if(model.metadata, [](const auto& entry) { return entry.first == blockSizeKey; });
            model.metadata.emplace_back(blockSizeKey, std::to_string(*size));
        }
    } catch (const Error& error) {
        model.diagnostics.push_back({static_cast<NodeId>(firstNode - model.nodes.begin()), error.what()});
    }
}

Index getNchwcBlockSize(const Model& model) {
    return findRecordedBlockSize(model).value_or(narrowBlockSize);
}

}  // namespace opscope
