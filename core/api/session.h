#pragma once

#include <filesystem>
#include <map>

#include "core/graph/model.h"
#include "core/graph/runtime_value.h"

namespace opscope {

class Debugger;
class Document;
struct CompareRequest;
struct Comparison;
struct ExecutionContext;
struct Inputs;
struct PreparedRun;
struct Profile;
struct RunConfiguration;
struct Trace;

/// Values by name. `tensor()` returns a value's tensor, and the tensors that Opscope returns are row-major.
using NamedValues = std::map<std::string, RuntimeValue>;

/// Runs a model. Every run of the commands, the window and other programs starts here. Copies share the model, and
/// may run concurrently.
class Session {
public:
    /// Opens an ONNX or Paddle model from its file, directory or archive. `weights` may name a weights file that
    /// replaces the model's weights. An opset newer than Opscope implements runs only with `allowsNewerOpset`.
    explicit Session(const std::filesystem::path& model, const std::filesystem::path& weights = {},
                     bool allowsNewerOpset = false);
    /// Takes the result of Builder::finish.
    explicit Session(Model model);

    const Model& model() const;
    /// Returns the inputs that the command line would generate.
    NamedValues sampleInputs(std::uint64_t seed = 0) const;

    /// Returns the model's outputs, from a fused run.
    NamedValues run(const NamedValues& inputs) const;
    /// Returns the output of every node of the main graph.
    NamedValues trace(const NamedValues& inputs) const;

    /// Writes an .onnx or .onnxtxt file.
    void save(const std::filesystem::path& path) const;

    // The remaining members are for Opscope's own commands and window. Their types are not installed.

    explicit Session(std::shared_ptr<const Document> document) : document_(std::move(document)) {}
    const std::shared_ptr<const Document>& getDocument() const { return document_; }
    /// Returns a session that rounds or widens the model's float32 values to `precision`.
    Session withPrecision(ElementType precision) const;
    /// Returns a session whose model stores the weight overrides of `configuration`.
    Session withWeightOverrides(const RunConfiguration& configuration) const;

    /// Resolves the tensor overrides of `configuration`, and reads or generates its inputs unless `inputs` is set.
    PreparedRun prepare(const RunConfiguration& configuration, std::shared_ptr<const Inputs> inputs = nullptr) const;
    /// A failure of the model is recorded in the trace, and not thrown.
    Trace execute(const PreparedRun& preparedRun, const ExecutionContext& context) const;
    /// Returns a debugger that is paused before the first node.
    Debugger debug(const PreparedRun& preparedRun) const;
    /// Times a first run and `repeatCount` repeated runs; throws if one fails. `unfusedTrace`, if not null, receives a
    /// run that has the shape of every tensor.
    Profile profile(const PreparedRun& preparedRun, int repeatCount, const ExecutionContext& context,
                    Trace* unfusedTrace = nullptr) const;
    /// Runs this model and the second model of `request`, and finds where they diverge.
    Comparison compare(CompareRequest request, const ExecutionContext& context) const;

private:
    std::shared_ptr<const Document> document_;
};

}  // namespace opscope
