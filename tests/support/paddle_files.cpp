#include "tests/support/paddle_files.h"

#include <QJsonDocument>

#include "tests/support/wire_format.h"

namespace opscope::test {
namespace {

using wire::encodeBytes;

struct PaddleTypeInfo {
    int legacyCode;
    const char* pirName;
};

PaddleTypeInfo getPaddleTypeInfo(ElementType type) {
    static const std::map<ElementType, PaddleTypeInfo> typeInfos{{ElementType::Bool, {0, "bool"}},
                                                                 {ElementType::Int32, {2, "i32"}},
                                                                 {ElementType::Int64, {3, "i64"}},
                                                                 {ElementType::Float32, {5, "f32"}},
                                                                 {ElementType::Float64, {6, "f64"}}};
    return typeInfos.at(type);
}

std::string encodeTensorDesc(ElementType type, const Shape& shape) {
    std::string bytes = wire::encodeInteger(1, getPaddleTypeInfo(type).legacyCode);
    for (const Index size : shape) bytes += wire::encodeInteger(2, size);
    return bytes;
}

QJsonObject makePirAttribute(const QJsonValue& value) {
    if (!value.isArray())
        return {{"#", value.isBool() ? "0.a_bool" : value.isString() ? "0.a_str" : "0.a_f64"}, {"D", value}};
    QJsonArray items;
    for (const QJsonValue item : value.toArray()) items << makePirAttribute(item);
    return {{"#", "0.a_array"}, {"D", items}};
}

QJsonObject makePirOp(const QString& type, const std::vector<int>& operands, const QJsonObject& attributes,
                      const QJsonArray& results) {
    QJsonArray inputs;
    for (const int operand : operands) inputs << QJsonObject{{"%", operand}};
    QJsonArray attributeList;
    for (const QString& name : attributes.keys())
        attributeList << QJsonObject{{"N", name}, {"AT", makePirAttribute(attributes[name])}};
    return {{"#", type.contains('.') ? type : "1." + type}, {"I", inputs}, {"A", attributeList}, {"O", results}};
}

QJsonArray makePirRegions(const QJsonArray& arguments, const QJsonArray& ops) {
    return {QJsonObject{{"#", "region"},
                        {"blocks", QJsonArray{QJsonObject{{"#", "block"}, {"args", arguments}, {"ops", ops}}}}}};
}

std::string encodeSlot(int fieldNumber, const std::string& name, const std::vector<std::string>& variables) {
    std::string bytes = encodeBytes(1, name);
    for (const std::string& variable : variables) bytes += encodeBytes(2, variable);
    return encodeBytes(fieldNumber, bytes);
}

std::string encodeAttribute(const std::string& name, int kind, const std::string& value) {
    return encodeBytes(4, encodeBytes(1, name) + wire::encodeInteger(2, kind) + value);
}

}  // namespace

std::string encodePaddleWeight(const Tensor& tensor) {
    const std::string tensorDesc = encodeTensorDesc(tensor.type(), tensor.shape());
    return std::string(16, '\0') + static_cast<char>(tensorDesc.size()) + std::string(3, '\0') + tensorDesc +
           std::string(tensor.data<char>(), tensor.getByteCount());
}

QJsonObject PirBuilder::makeResult(ElementType type, const Shape& shape) {
    if (type == ElementType::Undefined) return {{"%", ++lastId_}, {"TT", QJsonObject{{"#", "0.t_unknown"}}}};
    QJsonArray sizes;
    for (const qint64 size : shape) sizes << size;
    const QJsonArray typeFields{QJsonObject{{"#", QString("0.t_") + getPaddleTypeInfo(type).pirName}}, sizes, "NCHW",
                                QJsonArray(), 0};
    return {{"%", ++lastId_}, {"TT", QJsonObject{{"#", "0.t_dtensor"}, {"D", typeFields}}}};
}

int PirBuilder::addInput(const QString& name, ElementType type, const Shape& shape) {
    ops_ << makePirOp("data", {}, {{"name", name}}, {makeResult(type, shape)});
    return lastId_;
}

int PirBuilder::addParameter(const QString& name, const Shape& shape) {
    ops_ << QJsonObject{{"#", "p"}, {"A", QJsonArray{0, 1, 1, name}}, {"O", makeResult(ElementType::Float32, shape)}};
    return lastId_;
}

std::vector<int> PirBuilder::addOp(const QString& type, const std::vector<int>& operands, const QJsonObject& attributes,
                                   int resultCount) {
    QJsonArray results;
    std::vector<int> ids;
    for (int index = 0; index < resultCount; ++index) {
        results << makeResult();
        ids.push_back(lastId_);
    }
    ops_ << makePirOp(type, operands, attributes, results);
    return ids;
}

int PirBuilder::addOp(const QString& type, const std::vector<int>& operands, const QJsonObject& attributes) {
    return addOp(type, operands, attributes, 1).front();
}

int PirBuilder::addIntArray(const QJsonArray& values) {
    return addOp("full_int_array", {}, {{"value", values}, {"dtype", "int64"}});
}

int PirBuilder::addScalar(double value, const QString& type) {
    return addOp("full", {}, {{"value", value}, {"shape", QJsonArray{1}}, {"dtype", type}});
}

std::vector<int> PirBuilder::addLoop(int condition, const std::vector<int>& initialValues,
                                     const std::function<std::vector<int>(const std::vector<int>&)>& buildBody) {
    QJsonArray arguments;
    std::vector<int> ids;
    for (std::size_t index = 0; index < initialValues.size(); ++index) {
        const QJsonValue type = makeResult().value("TT");
        ids.push_back(-lastId_);
        arguments << QJsonObject{{"#", ids.back()}, {"TT", type}};
    }
    const QJsonArray outerOps = std::exchange(ops_, {});
    addOp("2.yield", buildBody(ids), {}, 0);
    const QJsonArray body = std::exchange(ops_, outerOps);
    std::vector<int> operands{condition};
    operands.insert(operands.end(), initialValues.begin(), initialValues.end());
    ids = addOp("while", operands, {}, static_cast<int>(initialValues.size()));
    QJsonObject whileOp = ops_.takeAt(ops_.size() - 1).toObject();
    whileOp["regions"] = makePirRegions(arguments, body);
    ops_ << whileOp;
    return ids;
}

void PirBuilder::addOutput(const QString& name, int value) {
    addOp("fetch", {value}, {{"name", name}, {"col", outputCount_++}});
}

std::string PirBuilder::serialize() const {
    const QJsonObject root{{"base_code", QJsonObject{{"magic", "pir"}, {"version", version_}}},
                           {"program", QJsonObject{{"regions", makePirRegions({}, ops_)}}}};
    return QJsonDocument(root).toJson(QJsonDocument::Compact).toStdString();
}

std::vector<Tensor> runPaddleOp(const QString& type, const std::vector<Tensor>& operands, const QJsonObject& attributes,
                                int resultCount, bool hasDynamicShape, int version) {
    PirBuilder builder(version);
    std::vector<int> ids;
    std::vector<RuntimeValue> inputs;
    for (const Tensor& operand : operands) {
        ids.push_back(!operand ? 0
                               : builder.addInput(QString::number(ids.size()), operand.type(),
                                                  hasDynamicShape && ids.empty() ? Shape::makeFilled(operand.rank(), -1)
                                                                                 : operand.shape()));
        if (operand) inputs.emplace_back(operand);
    }
    for (const int result : builder.addOp(type, ids, attributes, resultCount))
        builder.addOutput(QString("y%1").arg(result), result);
    const TemporaryDirectory directory;
    std::vector<Tensor> outputs;
    for (const RuntimeValue& output :
         computeOutputs(openModel(directory.writeFile("model.json", builder.serialize())), inputs))
        outputs.push_back(output.tensor());
    return outputs;
}

namespace legacy {

std::string encodeVariable(const std::string& name, const Shape& shape, bool isPersistable, ElementType type) {
    return encodeBytes(3, encodeBytes(1, name) +
                              encodeBytes(2, wire::encodeInteger(1, 7) +
                                                 encodeBytes(3, encodeBytes(1, encodeTensorDesc(type, shape)))) +
                              wire::encodeInteger(3, isPersistable ? 1 : 0));
}

std::string encodeInputSlot(const std::string& slot, const std::vector<std::string>& variables) {
    return encodeSlot(1, slot, variables);
}

std::string encodeOutputSlot(const std::string& slot, const std::vector<std::string>& variables) {
    return encodeSlot(2, slot, variables);
}

std::string encodeIntAttribute(const std::string& name, Index value) {
    return encodeAttribute(name, 0, wire::encodeInteger(3, value));
}

std::string encodeIntsAttribute(const std::string& name, const std::vector<Index>& values) {
    std::string bytes;
    for (const Index value : values) bytes += wire::encodeInteger(6, value);
    return encodeAttribute(name, 3, bytes);
}

std::string encodeFloatAttribute(const std::string& name, float value) {
    return encodeAttribute(name, 1, wire::encodeVarint(4 << 3 | 5) + wire::toRawBytes({value}));
}

std::string encodeSubBlock(int index) {
    return encodeAttribute("sub_block", 8, wire::encodeInteger(12, index));
}

std::string encodeOp(const std::string& type, const std::string& fields) {
    return encodeBytes(4, encodeBytes(3, type) + fields);
}

std::string encodeOp(const std::string& type, const std::vector<std::string>& operands, const std::string& result,
                     const std::string& attributes) {
    std::string fields = encodeOutputSlot("Out", {result}) + attributes;
    for (std::size_t index = 0; index < operands.size(); ++index)
        fields += encodeInputSlot(index == 0 ? "X" : "Y", {operands[index]});
    return encodeOp(type, fields);
}

std::string encodeFeed(const std::string& name, int column) {
    return encodeOp("feed", {"feed"}, name, encodeIntAttribute("col", column));
}

std::string encodeFetch(const std::string& name, int column) {
    return encodeOp("fetch", {name}, "fetch", encodeIntAttribute("col", column));
}

std::string encodeBlock(int index, int parent, const std::string& fields) {
    return encodeBytes(1, wire::encodeInteger(1, index) + wire::encodeInteger(2, parent) + fields);
}

std::string encodeVersion(Index version) {
    return encodeBytes(4, wire::encodeInteger(1, version));
}

}  // namespace legacy
}  // namespace opscope::test
