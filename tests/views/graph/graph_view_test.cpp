#include "views/graph/graph_view.h"

#include <QSignalSpy>
#include <QWheelEvent>

#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::views;

class GraphViewTest : public QObject {
    Q_OBJECT

    std::unique_ptr<GraphView> view_;
    ScenePtr scene_;

    Selection makeNodeSelection(const char* name) const {
        const Model& model = scene_->getDocument().getModel();
        return Selection::fromNode(model, getNodeId(model, name));
    }

    QPoint getNodeCenter(const char* name) const {
        return view_->getViewportRect(makeNodeSelection(name)).center().toPoint();
    }

    void sendWheelEvent(QPoint position, int stepCount, Qt::KeyboardModifiers modifiers) {
        QWheelEvent event(position, view_->mapToGlobal(position), {}, {0, 120 * stepCount}, Qt::NoButton, modifiers,
                          Qt::NoScrollPhase, false);
        QCoreApplication::sendEvent(view_->viewport(), &event);
    }

private slots:
    void init() {
        Builder model;
        Symbol x =
            model.input("x", float32, {2}) * model("Constant", {}, {{"value", makeFloats({}, {0.5})}}).named("half");
        for (int index = 0; index < 1000; ++index) x = model("Relu", {x.named(formatText("n{}", index))});
        model.output("y", x);
        const PlanPtr plan = buildPlan(model);
        scene_ = std::make_shared<const Scene>(std::make_shared<const Document>(plan),
                                               SceneOptions{{.groupsByModule = false}}, TextMetrics::fromSystemFonts());
        view_ = std::make_unique<GraphView>();
        view_->setScene(scene_);
        connect(view_.get(), &GraphView::selectionRequested, view_.get(), &GraphView::setSelection);
        view_->resize(500, 400);
        view_->show();
        QVERIFY(QTest::qWaitForWindowExposed(view_.get()));
    }

    void cleanup() { view_.reset(); }

    void constantsAreShownAsRowsOfTheirConsumer() {
        QCOMPARE(scene_->getItems().size(), 1003);
        QCOMPARE(scene_->findItem(makeNodeSelection("half")), scene_->findItem(makeNodeSelection("n0")));
        const std::vector<NodeItem::Row>& rows = scene_->getItems()[scene_->findItem(makeNodeSelection("n0"))].rows;
        QCOMPARE(rows.size(), 1);
        QCOMPARE(rows[0].label + ' ' + rows[0].value, "B = 0.5");
    }

    void clickSelectsItemOrClearsSelection() {
        const QSignalSpy selectionSpy(view_.get(), &GraphView::selectionRequested);
        QTest::mouseClick(view_->viewport(), Qt::LeftButton, {}, getNodeCenter("n2"));
        QTest::mouseClick(view_->viewport(), Qt::LeftButton, {}, {5, 5});
        QCOMPARE(selectionSpy.size(), 2);
        QCOMPARE(selectionSpy[0][0].value<Selection>(), makeNodeSelection("n2"));
        QCOMPARE(selectionSpy[1][0].value<Selection>(), Selection{});
    }

    void dragPansWithoutSelecting() {
        const QSignalSpy selectionSpy(view_.get(), &GraphView::selectionRequested);
        const QPoint initialCenter = getNodeCenter("n3");
        QTest::mousePress(view_->viewport(), Qt::LeftButton, {}, initialCenter);
        QTest::mouseMove(view_->viewport(), initialCenter - QPoint(20, 100));
        QTest::mouseRelease(view_->viewport(), Qt::LeftButton, {}, initialCenter - QPoint(20, 100));
        QCOMPARE(getNodeCenter("n3"), initialCenter - QPoint(20, 100));
        QCOMPARE(selectionSpy.size(), 0);
    }

    void wheelScrollsAndCtrlWheelZoomsAtCursor() {
        const QPoint initialCenter = getNodeCenter("n4");
        sendWheelEvent(initialCenter, -1, {});
        const QPoint scrolledCenter = getNodeCenter("n4");
        QCOMPARE(scrolledCenter, initialCenter - QPoint(0, 120));
        sendWheelEvent(scrolledCenter, 2, Qt::ControlModifier);
        QCOMPARE(view_->zoom(), 1.25 * 1.25);
        QCOMPARE_LE((getNodeCenter("n4") - scrolledCenter).manhattanLength(), 2);
    }

    void arrowKeysMoveSelection() {
        const QSignalSpy selectionSpy(view_.get(), &GraphView::selectionRequested);
        for (int pressIndex = 0; pressIndex < 31; ++pressIndex) QTest::keyClick(view_.get(), Qt::Key_Down);
        QTest::keyClick(view_.get(), Qt::Key_Up);
        QCOMPARE(selectionSpy.last()[0].value<Selection>(), makeNodeSelection("n28"));
        QVERIFY(view_->viewport()->rect().contains(getNodeCenter("n28")));
    }

    void itemAtLargeCoordinateIsPaintedAtItsViewportRect() {
        view_->setSelection(makeNodeSelection("n999"));
        const QRectF itemRect = view_->getViewportRect(makeNodeSelection("n999"));
        QCOMPARE_GT(scene_->getItems()[scene_->findItem(makeNodeSelection("n999"))].bounds.top(), 32768);
        const QImage image = view_->viewport()->grab().toImage();
        QCOMPARE(image.pixelColor(qRound(itemRect.right() - 10), qRound(itemRect.center().y())),
                 scene_->getItems()[scene_->findItem(makeNodeSelection("n999"))].color);
    }

    void zoomToFitShowsFirstAndLastNode() {
        view_->zoomToFit();
        QVERIFY(view_->viewport()->rect().contains(getNodeCenter("n0")));
        QVERIFY(view_->viewport()->rect().contains(getNodeCenter("y")));
    }
};

OPSCOPE_SUITE(GraphViewTest)
#include "graph_view_test.moc"
