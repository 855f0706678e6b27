#include <QDockWidget>
#include <QFileDialog>
#include <QLineEdit>
#include <QToolButton>
#include <QTreeWidget>

#include "tests/app/window/main_window_driver.h"
#include "views/help/documentation_panel.h"
#include "views/painting/theme.h"

using namespace opscope;
using namespace opscope::test;

class GraphNavigationTest : public QObject, MainWindowDriver {
    Q_OBJECT

    std::filesystem::path saveBlocksModel(int blockCount) {
        Builder model;
        model.output("y", addResidualBlocks(model, blockCount));
        return tempDir.saveModel(model);
    }

    const Scene& getScene() const { return *getWorkspace().sceneController().scene(); }
    QRectF getViewportRect(const Selection& selection) const {
        return findObject<GraphView>()->getViewportRect(selection);
    }
    std::string getSelectedNodeName() const {
        return getWorkspace().document()->getModel().getNodeName(getWorkspace().selection().node);
    }

    void doubleClick(QPointF point) {
        QTest::mouseClick(findObject<GraphView>()->viewport(), Qt::LeftButton, {}, point.toPoint());
        QTest::mouseDClick(findObject<GraphView>()->viewport(), Qt::LeftButton, {}, point.toPoint());
        waitUntilIdle();
    }

    void searchAndSelect(const QString& query) {
        pressKey(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(window->focusWidget(), query);
        waitUntilIdle();
        pressKey(Qt::Key_Return);
        pressKey(Qt::Key_Escape);
    }

    void clickDetail(const QString& text) {
        auto* details = findObject<QTreeWidget>("nodeDetails");
        clickIndex(details, details->indexFromItem(details->findItems(text, Qt::MatchRecursive).at(0)));
        waitUntilIdle();
    }

private slots:
    void init() {
        openSettings().clear();
        openWindow();
    }

    void cleanup() { window.reset(); }

    void largeModelFitsViewportAndModuleExpandsInPlace() {
        dropFile(saveBlocksModel(10));
        QCOMPARE(std::ranges::count(getScene().getItems(), NodeItem::Kind::CollapsedModule, &NodeItem::kind), 10);
        QVERIFY(findObject<GraphView>()->visibleArea().contains(QRectF({}, getScene().getSize())));
        const Selection block{.module = "/net/blocks.4"};
        const QRectF initialRect = getViewportRect(block);
        doubleClick(initialRect.center());
        QCOMPARE(getLabelText("nodeTitle"), "blocks.4");
        QCOMPARE_LT((getViewportRect(block).topLeft() - initialRect.topLeft()).manhattanLength(), 1);
        QVERIFY(getViewportRect(block).contains(getViewportRect(makeNodeSelection("/net/blocks.4/sum"))));
        pressKey(Qt::Key_Return);
        QCOMPARE(getViewportRect(block).toRect(), initialRect.toRect());
    }

    void searchHighlightsMatchesAndEnterRevealsThem() {
        dropFile(saveBlocksModel(10));
        pressKey(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(window->focusWidget(), "softm");
        QTRY_COMPARE(getLabelText("findCount"), "10 hits");
        QCOMPARE(std::ranges::count(findObject<GraphView>()->highlights().hitItems, true), 10);
        pressKey(Qt::Key_Return, Qt::ShiftModifier);
        QCOMPARE(getSelectedNodeName(), "/net/blocks.9/attention/weights");
        QVERIFY(getScene().isNodeVisible(getWorkspace().selection().node));
        QVERIFY(findObject<GraphView>()->viewport()->rect().contains(
            getViewportRect(getWorkspace().selection()).center().toPoint()));
        pressKey(Qt::Key_Escape);
        QCOMPARE(window->focusWidget(), findObject<GraphView>());
        QVERIFY(findObject<GraphView>()->highlights().hitItems.empty());
    }

    void arrowKeysLinksAndHistoryNavigateGraph() {
        dropFile(saveBlocksModel(3));
        searchAndSelect("blocks.1/attention/masked");
        QCOMPARE(findObject<GraphView>()->highlights().getItemRole(
                     getScene().findItem(makeNodeSelection("/net/blocks.1/attention/scores"))),
                 Highlights::Role::Producer);
        pressKey(Qt::Key_Down);
        QCOMPARE(getSelectedNodeName(), "/net/blocks.1/attention/weights");
        clickDetail("Add");
        QCOMPARE(getSelectedNodeName(), "/net/blocks.1/attention/masked");
        pressKey(Qt::Key_Left, Qt::AltModifier);
        QCOMPARE(getSelectedNodeName(), "/net/blocks.1/attention/weights");
        pressKey(Qt::Key_Right, Qt::AltModifier);
        clickNode("/net/blocks.1/attention/masked");
        pressKey(Qt::Key_K, Qt::ControlModifier);
        pressKey(Qt::Key_Left);
        QCOMPARE(getSelectedNodeName(), "/net/blocks.1/attention/scores");
    }

    void doubleClickOnLongEdgeSelectsOppositeEndpoint() {
        dropFile(saveBlocksModel(3));
        searchAndSelect("blocks.2/attention/masked");
        const ValueId mask = getValueId(getWorkspace().document()->getModel(), "mask");
        const QRectF itemBounds = getScene().getItems()[getScene().findItem(getWorkspace().selection())].bounds;
        const auto endsAtItem = [&](const SceneSegment& segment) {
            return segment.value == mask && segment.hasArrow && segment.geometry.end.y == itemBounds.top();
        };
        const layout::Point start = std::ranges::find_if(getScene().getSegments(), endsAtItem)->geometry.start;
        doubleClick(findObject<GraphView>()->toViewport({start.x, start.y - 5}));
        QCOMPARE(getWorkspace().selection(), (Selection{noId, mask}));
        QVERIFY(findObject<GraphView>()->viewport()->rect().contains(getViewportRect({noId, mask}).center().toPoint()));
    }

    void viewOptionsToggleConstantsAndFilterToUpstreamNodes() {
        dropFile(saveBlocksModel(3));
        const NodeId shapeNode = makeNodeSelection("/net/blocks.0/mlp/shape").node;
        QVERIFY(!getScene().isNodeVisible(shapeNode));
        pressKey(Qt::Key_L, Qt::ControlModifier);
        QVERIFY(getScene().isNodeVisible(shapeNode));
        searchAndSelect("blocks.0/sum");
        pressKey(Qt::Key_Up, Qt::ControlModifier);
        QCOMPARE(std::ranges::count(getScene().getItems(), NodeItem::Kind::Node, &NodeItem::kind), 4);
        pressKey(Qt::Key_E, Qt::ControlModifier);
        QCOMPARE(std::ranges::count(getScene().getItems(), NodeItem::Kind::Node, &NodeItem::kind), 27);
    }

    void loopSubgraphOpensAndBreadcrumbsNavigateBack() {
        Builder model;
        model.output(
            addDoublingLoop(model, model.input("trips", ElementType::Int64, {}), model.input("x", float32, {2})));
        dropFile(tempDir.saveModel(model));
        doubleClick(getViewportRect(makeNodeSelection("loop")).center());
        QCOMPARE_NE(getScene().getOptions().graph, mainGraph);
        auto* breadcrumbs = findObject<QToolBar>("breadcrumbs");
        QCOMPARE(breadcrumbs->actions().last()->text(), "Loop \"loop\" body");
        QTest::mouseClick(breadcrumbs->widgetForAction(breadcrumbs->actions().first()), Qt::LeftButton);
        waitUntilIdle();
        QCOMPARE(getScene().getOptions().graph, mainGraph);
        QCOMPARE(getSelectedNodeName(), "loop");
        QVERIFY(!breadcrumbs->isVisible());
    }

    void documentationMatchesModelOpset() {
        Builder model(11);
        model.output("y", model("Softmax", {model.input("x", float32, {2, 2})}));
        dropFile(tempDir.saveModel(model));
        clickNode("y");
        window->raiseDock("Documentation");
        QTRY_VERIFY(findObject<DocumentationPanel>()->toPlainText().contains("since opset 11"));
        QVERIFY(findObject<DocumentationPanel>()->toPlainText().contains("coerced"));
    }

    void modifiedFilePromptsReloadAndKeepsViewport() {
        dropFile(saveBlocksModel(10));
        searchAndSelect("blocks.7/mlp/act");
        const QRectF initialRect = getViewportRect(getWorkspace().selection());
        saveBlocksModel(11);
        QTRY_COMPARE(getLabelText("errorMessage"), "The model has changed on disk.");
        QTest::mouseClick(findObject<QToolButton>("bannerButton"), Qt::LeftButton);
        waitUntilIdle();
        QCOMPARE(getWorkspace().document()->getModel().nodes.size(), 99);
        QCOMPARE(getSelectedNodeName(), "/net/blocks.7/mlp/act");
        QCOMPARE_LT((getViewportRect(getWorkspace().selection()).topLeft() - initialRect.topLeft()).manhattanLength(),
                    1);
    }

    void graphImageIsExportedThroughDialog() {
        dropFile(saveBlocksModel(1));
        pressKey(Qt::Key_E, Qt::ControlModifier | Qt::AltModifier);
        QTest::keyClick(findObject<QFileDialog>()->findChild<QLineEdit*>("fileNameEdit"), Qt::Key_Return);
        QTRY_VERIFY(getLabelText("status").startsWith("Saved "));
        QVERIFY(readFileContents(tempDir / "model.svg").find(">Softmax</text>") != std::string::npos);
    }

    void dockLayoutAndViewOptionsArePersisted() {
        dropFile(saveBlocksModel(1));
        pressKey(Qt::Key_K, Qt::ControlModifier);
        findObject<QAction>("theme-dark")->trigger();
        findObject<QDockWidget>("Details")->close();
        window->close();
        openWindow();
        dropFile(saveBlocksModel(1));
        QVERIFY(getScene().isHorizontal());
        QVERIFY(!findObject<QDockWidget>("Details")->isVisible() && findObject<QDockWidget>("Values")->isVisible());
        QCOMPARE(findObject<GraphView>()->viewport()->grab().toImage().pixelColor(1, 1), Theme::getDark().canvas);
    }
};

OPSCOPE_SUITE(GraphNavigationTest)
#include "graph_navigation_test.moc"
