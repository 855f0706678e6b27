#pragma once

#include <filesystem>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include "core/graph/attribute.h"
#include "core/graph/inference_config.h"

namespace opscope {

/// A named edge of the graph: an input, a weight or a node's output.
struct Value {
    std::string name;
    GraphId graph = noId;
    /// The type declared in the file, which may be stale.
    ValueType type;
    NodeId producer = noId;
    /// Set for initializers, and for the outputs of Constant nodes.
    WeightPtr weight;
    /// The nodes, in any graph, that have this value as an input, without duplicates.
    std::vector<NodeId> consumers;
};

struct Node {
    std::string name;
    std::string op;
    /// Empty for ONNX's default domain.
    std::string domain;
    /// The version of the domain that the model imports; 0 if it imports none.
    int opset = 0;
    GraphId graph = noId;
    /// `noId` denotes an omitted optional input or output.
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;
    std::vector<Attribute> attributes;
    /// The values of this node's graph that its subgraphs use, excluding `inputs`.
    std::vector<ValueId> captures;

    /// For a call of a model-local function: this call's copy of the function body, with attribute references resolved.
    /// For a Paddle operator: its lowering, which has no inputs and captures the outer values instead.
    GraphId function = noId;
    /// For an ONNX node in the lowering of a Paddle operator: that operator, which users see instead.
    NodeId loweredFrom = noId;
    /// The module path, such as "backbone/stage1", if the file records it separately from the node's name.
    std::string scope;
    /// The parameter name of each input and output, if the file records them.
    std::vector<std::string> inputRoles;
    std::vector<std::string> outputRoles;
    /// Whether it is a Paddle quantization operator. Those are lowered to float arithmetic, which does not show it.
    bool simulatesQuantization = false;

    /// Returns the graph attributes and the function body.
    std::vector<GraphId> getSubgraphs() const;
    /// Returns the inputs that are present, and the captures.
    std::vector<ValueId> getDependencies() const;
};

struct Graph {
    std::string name;
    /// The node that owns this subgraph.
    NodeId owner = noId;
    /// In topological order.
    std::vector<NodeId> nodes;
    /// An input that also has a weight is optional, and the weight is its default value.
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;
    std::vector<ValueId> initializers;
    /// Whether the graph is part of a lowering, and so not in the file.
    bool isInternal = false;
};

/// An error or note about a model that does not prevent loading it.
struct Diagnostic {
    enum class Severity : std::uint8_t { Note, Error };

    NodeId node = noId;
    std::string message;
    Severity severity = Severity::Error;
    bool isOutOfMemory = false;
};

struct Opset {
    std::string domain;
    int version = 0;
};

constexpr GraphId mainGraph = 0;
constexpr std::string_view paddleDomain = "paddle";

/// A model as its file describes it. It is immutable once loaded.
struct Model {
    /// The model file first, then the files that contain its weights. Empty for a model built in memory.
    std::vector<std::filesystem::path> files;
    /// The file whose weights replace the model's own; may be empty.
    std::filesystem::path weightsFile;
    std::string format;
    std::string producer;
    std::vector<Opset> opsets;
    std::vector<std::pair<std::string, std::string>> metadata;
    /// Loaded lazily, as a label dictionary can take longer to read than the model.
    std::shared_future<InferenceConfig> inferenceConfig =
        std::async(std::launch::deferred, [] { return InferenceConfig{}; });

    /// The type that float32 values are converted to at run time; see `withPrecision`.
    ElementType precision = ElementType::Float32;
    /// Whether the user allows running an unsupported newer opset with the semantics of the newest supported one.
    bool allowsNewerOpset = false;

    std::vector<Graph> graphs;
    std::vector<Node> nodes;
    std::vector<Value> values;
    std::vector<Diagnostic> diagnostics;

    const Graph& getMainGraph() const { return graphs[mainGraph]; }
    /// Returns the main graph's inputs that have no default value.
    std::vector<ValueId> getRequiredInputs() const;

    /// Returns the Paddle operator that `node` was lowered from, or else `node`.
    NodeId getVisibleNode(NodeId node) const {
        return nodes[node].loweredFrom == noId ? node : nodes[node].loweredFrom;
    }
    /// Counts the nodes that exist in the file, in all graphs.
    Index countVisibleNodes() const;
    /// Returns whether `value` exists only in a lowering.
    bool isInternal(ValueId value) const;

    /// Returns the name of `node`, or else of its first output, since many files leave nodes unnamed.
    std::string getNodeName(NodeId node) const;
    /// Example: `Conv "stem/conv1"`.
    std::string formatNodeLabel(NodeId node) const;
    /// Returns the message of `diagnostic`, prefixed with its node's label.
    std::string formatDiagnostic(const Diagnostic& diagnostic) const;
};

using ModelPtr = std::shared_ptr<const Model>;

/// Returns `domain` for display. The default domain is stored as an empty string, but shown as "ai.onnx".
std::string formatDomain(std::string_view domain);
/// Returns the operator's name, prefixed with its domain unless that is the default or Paddle domain.
std::string getQualifiedOp(const Node& node);

}  // namespace opscope
