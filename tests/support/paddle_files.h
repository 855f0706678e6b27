#pragma once

#include <QJsonArray>
#include <QJsonObject>

#include "tests/support/models.h"

/// Encoders for Paddle's two graph formats and its weights file, independent of the readers under test.
namespace opscope::test {

/// Encodes one tensor of a Paddle weights file.
std::string encodePaddleWeight(const Tensor& tensor);

/// Builds a PIR program. Values are identified by integer IDs, and ID 0 is an omitted operand.
class PirBuilder {
public:
    explicit PirBuilder(int version = 4) : version_(version) {}

    int addInput(const QString& name, ElementType type, const Shape& shape);
    int addParameter(const QString& name, const Shape& shape);
    /// The results have no declared type, so that the reader cannot depend on it.
    std::vector<int> addOp(const QString& type, const std::vector<int>& operands, const QJsonObject& attributes,
                           int resultCount);
    int addOp(const QString& type, const std::vector<int>& operands, const QJsonObject& attributes = {});
    int addIntArray(const QJsonArray& values);
    int addScalar(double value, const QString& type = "float32");
    /// `buildBody` takes the block's arguments and returns the values that the block yields.
    std::vector<int> addLoop(int condition, const std::vector<int>& initialValues,
                             const std::function<std::vector<int>(const std::vector<int>&)>& buildBody);
    void addOutput(const QString& name, int value);

    std::string serialize() const;

private:
    QJsonObject makeResult(ElementType type = ElementType::Undefined, const Shape& shape = {});

    int version_;
    int lastId_ = 0;
    int outputCount_ = 0;
    QJsonArray ops_;
};

/// Runs one PIR operator and returns its outputs. Each operand is a model input. If `hasDynamicShape`, all dimensions
/// of the first operand are dynamic.
std::vector<Tensor> runPaddleOp(const QString& type, const std::vector<Tensor>& operands, const QJsonObject& attributes,
                                int resultCount = 1, bool hasDynamicShape = false, int version = 4);

/// Each function encodes a field of a block, an operator or a program.
namespace legacy {

std::string encodeVariable(const std::string& name, const Shape& shape, bool isPersistable = false,
                           ElementType type = ElementType::Float32);
std::string encodeInputSlot(const std::string& slot, const std::vector<std::string>& variables);
std::string encodeOutputSlot(const std::string& slot, const std::vector<std::string>& variables);
std::string encodeIntAttribute(const std::string& name, Index value);
std::string encodeIntsAttribute(const std::string& name, const std::vector<Index>& values);
std::string encodeFloatAttribute(const std::string& name, float value);
std::string encodeSubBlock(int index);
std::string encodeOp(const std::string& type, const std::string& fields);
/// Encodes an operator with the input slots X and Y and the output slot Out.
std::string encodeOp(const std::string& type, const std::vector<std::string>& operands, const std::string& result,
                     const std::string& attributes = "");
std::string encodeFeed(const std::string& name, int column);
std::string encodeFetch(const std::string& name, int column);
std::string encodeBlock(int index, int parent, const std::string& fields);
std::string encodeVersion(Index version);

}  // namespace legacy
}  // namespace opscope::test
