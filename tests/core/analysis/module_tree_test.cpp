#include "core/analysis/module_tree.h"

#include "core/analysis/scopes.h"
#include "core/analysis/search.h"
#include "core/onnx/pytorch_metadata.h"
#include "core/report/summary.h"
#include "core/shapes/inference.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

ModuleTree makeModuleTree(const PlanPtr& plan) {
    return {plan->getModel(), mainGraph, summarizeModel(*plan).nodeCosts};
}

PlanPtr buildResidualPlan(int blockCount) {
    Builder model;
    model.output(addResidualBlocks(model, blockCount));
    return buildPlan(model);
}

}  // namespace

class ModuleTreeTest : public QObject {
    Q_OBJECT

private slots:
    void modulesHaveCostsAndRepeatCounts() {
        const ModuleTree moduleTree = makeModuleTree(buildResidualPlan(20));
        const Module& block = moduleTree.getModules()[moduleTree.findModule("/net/blocks.2")];
        QCOMPARE(block.nodeCount, 9);
        QCOMPARE(block.cost.parameterCount, 32);
        QCOMPARE(block.cost.flops, 64);
        QCOMPARE(block.cost.outputBytes, 8 * 16 + 2 * 8);
        QCOMPARE(std::pair(block.repeatNumber, block.repeatCount), std::pair(3, 20));
        QCOMPARE(moduleTree.getModules()[moduleTree.findModule("/net/blocks.2/mlp")].repeatCount, 1);
        QCOMPARE(moduleTree.computeDefaultExpandedPaths(), (std::set<std::string>{"", "/net"}));
        QCOMPARE(makeModuleTree(buildResidualPlan(2)).computeDefaultExpandedPaths().size(), 8);
    }

    void aGraphWithoutScopesIsSplitIntoResidualBlocks() {
        Builder model;
        Symbol x = model("Abs", {model.input("x", float32, {2})});
        for (int block = 0; block < 40; ++block) x = x + model("Relu", {model("Neg", {x})});
        model.output(x);
        const ModuleTree moduleTree = makeModuleTree(buildPlan(model));
        QCOMPARE(moduleTree.getModules().size(), 41);
        QCOMPARE(moduleTree.getModules()[moduleTree.findModule("/block 7")].repeatCount, 40);
    }

    void scopeIsParsedFromPyTorchNamespace() {
        QCOMPARE(
            parseNamespaceScope(
                ": m.Net/layer1: nn.Sequential/layer1.0: m.Block/layer1.0.relu: nn.ReLU/relu_3: aten.relu.default"),
            "/layer1/0/relu/");
    }

    void searchSupportsEachQueryType_data() {
        QTest::addColumn<int>("count");
        for (const auto& [query, count] : std::vector<std::pair<const char*, int>>{{"SOFTMAX", 12},
                                                                                   {"blocks.1/", 9},
                                                                                   {"op:mul", 24},
                                                                                   {"op:mul$", 0},
                                                                                   {"op:add$ blocks.11", 3},
                                                                                   {"shape:4x4", 24},
                                                                                   {"[4, 4]", 24},
                                                                                   {"batch×4$", 97},
                                                                                   {"type:int64", 12},
                                                                                   {"attr:axis=1", 12},
                                                                                   {"/blocks\\.(3|4)/(sum|out)$/", 4},
                                                                                   {"name:/^MASK$/", 1},
                                                                                   {"(", 0},
                                                                                   {" ", 0}})
            QTest::newRow(query) << count;
    }

    void searchSupportsEachQueryType() {
        const PlanPtr plan = buildResidualPlan(12);
        const SearchIndex index(plan->getModel(), inferTypes(plan->getModel()));
        QTEST(static_cast<int>(index.find(QTest::currentDataTag()).size()), "count");
        QVERIFY(captureError([&] { index.find("/(/"); }).starts_with("/(/ is not a valid regular expression"));
    }
};

OPSCOPE_SUITE(ModuleTreeTest)
#include "module_tree_test.moc"
