#pragma once

#include <QTemporaryDir>
#include <filesystem>

#include "core/graph/builder.h"
#include "core/runtime/executor.h"

namespace opscope::test {

constexpr ElementType float32 = ElementType::Float32;

PlanPtr buildPlan(Builder& model);
PlanPtr openModel(const std::filesystem::path& path, const std::filesystem::path& weightsPath = {},
                  bool allowsNewerOpset = false);
ValueId getValueId(const Model& model, std::string_view name);
NodeId getNodeId(const Model& model, std::string_view name);
/// Binds `inputs` to the model's required inputs in order, and returns the outputs. Throws if the run fails.
std::vector<RuntimeValue> computeOutputs(const PlanPtr& plan, const std::vector<RuntimeValue>& inputs = {});
std::vector<std::string> getDiagnosticMessages(const Plan& plan);

/// Runs a single node named "node". An empty value in `inputs` is an omitted input.
std::vector<RuntimeValue> runNode(std::string_view op, const std::vector<RuntimeValue>& inputs, int outputCount,
                                  const std::vector<AttributeArgument>& attributes = {},
                                  int opset = Builder::defaultOpset);
Tensor runOp(std::string_view op, const std::vector<RuntimeValue>& inputs,
             const std::vector<AttributeArgument>& attributes = {}, int opset = Builder::defaultOpset);

/// Adds a Loop named "loop" that doubles `initialValue` `tripCount` times, or forever if `tripCount` is empty.
Symbol addDoublingLoop(Builder& model, Symbol tripCount, Symbol initialValue);

/// Adds the residual blocks "/net/blocks.0" and so on, each with the modules "attention" and "mlp". Every block
/// consumes the input "mask".
Symbol addResidualBlocks(Builder& model, int blockCount);

/// A directory that is deleted when this object is destroyed.
class TemporaryDirectory {
public:
    std::filesystem::path getPath() const { return directory_.path().toStdString(); }
    std::filesystem::path operator/(std::string_view name) const { return getPath() / name; }
    /// Both functions create missing parent directories and return the file's path.
    std::filesystem::path writeFile(std::string_view name, std::string_view contents) const;
    std::filesystem::path saveModel(Builder& model, std::string_view name = "model.onnx") const;

private:
    QTemporaryDir directory_;
};

std::string readFileContents(const std::filesystem::path& path);

}  // namespace opscope::test
