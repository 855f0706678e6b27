#include "core/ops/registry.h"

#include <QDirIterator>
#include <QRegularExpression>

#include "core/analysis/static_nodes.h"
#include "core/export/opset_adapters.h"
#include "core/inputs/input_roles.h"
#include "core/inputs/operand_values.h"
#include "core/ops/node_traits.h"
#include "core/ops/operator_list.h"
#include "core/ops/standalone_op.h"
#include "core/shapes/constraint_rules.h"
#include "tests/support/models.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

QStringList findUnregistered(const std::vector<std::string_view>& names) {
    QStringList unregistered;
    for (const std::string_view name : names)
        if (!ops::findOperator(name) && name != ops::functionCallDef.name) unregistered << QString::fromUtf8(name);
    return unregistered;
}

template <typename Rule>
std::vector<std::string_view> listRuleOperators(std::initializer_list<std::vector<Rule> (*)()> tables) {
    std::vector<std::string_view> names;
    for (const auto& [name, rule] : ops::indexByOperator(tables)) names.push_back(name);
    return names;
}

}  // namespace

class RegistryTest : public QObject {
    Q_OBJECT

private slots:
    void tablesNameOnlyRegisteredOperators() {
        QCOMPARE(findUnregistered({"Conv", "onv", "Gelu", "com.microsoft.Conv"}),
                 QStringList({"onv", "com.microsoft.Conv"}));
        for (const std::vector<std::string_view>& names :
             {listRuleOperators({shapes::getArithmeticRules, shapes::getDataMovementRules, shapes::getLayerRules,
                                 shapes::getContainerRules, shapes::getMicrosoftRules}),
              listRuleOperators({shapes::getTensorConstraintRules, shapes::getLayerConstraintRules,
                                 shapes::getAttentionConstraintRules}),
              listRuleOperators({rewrite::getDecompositionAdapters, rewrite::getSignatureAdapters,
                                 rewrite::getEarlyOpsetAdapters, rewrite::getRecentOpsetAdapters,
                                 rewrite::getExperimentalAdapters}),
              listIndexingOperators(), listOperandRuleOperators(), ops::listDifferentiableOperators()}) {
            QVERIFY(!names.empty());
            QCOMPARE(findUnregistered(names).join(' '), "");
        }
    }

    void sourceComparesOnlyWholeRegisteredNames() {
        QSet<QString> registered;
        for (const ops::OperatorDef& definition : ops::getOperatorTable())
            registered << QString::fromUtf8(ops::splitOperatorName(definition).name);
        const QRegularExpression comparison("(?:\\bop|Op\\([^\";]*?\\)) [=!]= \"([^\"]*)\"");
        const QRegularExpression fragmentMatch("[.]op[.](find|starts_with|ends_with)[(]");
        int comparisonCount = 0;
        for (const char* layer : {"core", "views", "app"}) {
            for (QDirIterator files(QDir(SOURCE_DIRECTORY).filePath(layer), {"*.cpp", "*.h"}, QDir::Files,
                                    QDirIterator::Subdirectories);
                 files.hasNext();) {
                QFile file(files.next());
                QVERIFY(file.open(QIODevice::ReadOnly));
                const QString text = file.readAll();
                QVERIFY2(!text.contains(fragmentMatch), qPrintable(file.fileName()));
                for (const QRegularExpressionMatch& match : comparison.globalMatch(text)) {
                    QVERIFY2(registered.contains(match.captured(1)),
                             qPrintable(file.fileName() + ": " + match.captured()));
                    ++comparisonCount;
                }
            }
        }
        QVERIFY(comparisonCount > 0);
    }

    void unaryElementwiseOperatorsCommuteWithTranspose() {
        const Tensor x = Tensor::of<float>({2, 3}, {0.1F, 0.9F, 0.4F, 0.7F, 0.2F, 0.6F});
        int checkedCount = 0;
        for (const ops::OperatorDef& definition : ops::getOperatorTable()) {
            if (!definition.hasTrait(ops::IsElementwise) || definition.maxInputCount != 1) continue;
            const auto [domain, name] = ops::splitOperatorName(definition);
            std::optional<ops::StandaloneOp> op;
            Tensor expected;
            // Some need attributes, or integers.
            captureError([&] {
                op.emplace(Node{.op = std::string(name), .domain = std::string(domain), .opset = 21, .outputs = {0}});
                expected = (*op)({x}).permute({1, 0});
            });
            if (!op || !expected) continue;
            QVERIFY2(compareTensors((*op)({x.permute({1, 0})}), expected).empty(), std::string(name).c_str());
            ++checkedCount;
        }
        QVERIFY(checkedCount > 30);
    }

    void paddleNodesResolveThroughTheirLowerings() {
        PirBuilder builder;
        const int x = builder.addInput("x", float32, {-1, 4});
        const int reshaped = builder.addOp("reshape", {x, builder.addIntArray({-1, 2, 2})});
        const int product = builder.addOp("matmul", {reshaped, reshaped});
        const int activated = builder.addOp("sigmoid", {product});
        const int shape = builder.addOp("shape", {activated});
        builder.addOutput("y",
                          builder.addOp("add", {activated, builder.addOp("full_like", {activated, builder.addScalar(1)},
                                                                         {{"dtype", "float32"}})}));
        builder.addOutput("shape", shape);
        const TemporaryDirectory directory;
        const PlanPtr plan = openModel(directory.writeFile("model.json", builder.serialize()));
        QCOMPARE(getDiagnosticMessages(*plan), std::vector<std::string>());
        const Model& model = plan->getModel();
        const auto findNode = [&](std::string_view op) { return std::ranges::find(model.nodes, op, &Node::op); };

        QCOMPARE(ops::getCategory(model, *findNode("reshape")), ops::Category::DataMovement);
        QCOMPARE(ops::getCategory(model, *findNode("matmul")), ops::Category::MatMul);
        QCOMPARE(ops::getCategory(model, *findNode("sigmoid")), ops::Category::Activation);
        QCOMPARE(ops::getCategory(model, *findNode("add")), ops::Category::Math);
        const std::vector<bool> isStatic = findStaticNodes(model, mainGraph);
        for (const std::string_view op : {"reshape", "matmul", "sigmoid", "shape", "full_like", "add"}) {
            QCOMPARE(ops::hasTrait(model, *findNode(op), ops::IsDataMovement), op == "reshape");
            QCOMPARE(ops::hasTrait(model, *findNode(op), ops::IsSaturating), op == "sigmoid");
            QCOMPARE(isStatic[findNode(op) - model.nodes.begin()], op == "shape" || op == "full_like");
        }
        QVERIFY(ops::hasTrait(model, *findNode("sigmoid"), ops::IsElementwise));
        QVERIFY(!ops::hasTrait(model, *findNode("matmul"), ops::IsElementwise));
    }
};

OPSCOPE_SUITE(RegistryTest)
#include "registry_test.moc"
