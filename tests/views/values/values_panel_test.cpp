#include "views/values/values_panel.h"

#include <QAbstractItemModelTester>
#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QLabel>
#include <QMenu>
#include <QSpinBox>
#include <QTableView>
#include <QTextDocumentFragment>
#include <QToolButton>

#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "views/common/row_table.h"
#include "views/common/text.h"
#include "views/values/image_view.h"
#include "views/values/tensor_summaries.h"
#include "views/values/tensor_table_model.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::views;

namespace {

QStringList getColumnTexts(const QAbstractItemModel& model, int column) {
    QStringList texts;
    for (int row = 0; row < model.rowCount(); ++row) texts << model.index(row, column).data().toString();
    return texts;
}

void showTensor(ValuesPanel& panel, const Tensor& tensor, const char* viewMode) {
    panel.showInspection(std::make_shared<const Inspection>(inspectValue("x", tensor)));
    panel.show();
    QVERIFY(QTest::qWaitForWindowActive(&panel));
    QTest::keyClicks(panel.findChild<QComboBox*>("viewMode"), viewMode);
}

}  // namespace

class ValuesPanelTest : public QObject {
    Q_OBJECT

private slots:
    void tableUsesLogicalOrderForAnyLayout() {
        TensorTableModel table;
        const QAbstractItemModelTester tester(&table);
        Random random(1);
        const Tensor x = generateTensor(ElementType::Int32, {2, 3, 1, 4, 1}, [](const Shape& index) {
            return static_cast<double>(100 * index[0] + 10 * index[1] + index[3]);
        });
        for (int layout = 0; layout < 10; ++layout) {
            table.setSlice(TensorSlice(random.randomizeLayout(x)).withPosition(0, 1), computeStatistics(x));
            QCOMPARE(table.columnCount(), 4);
            QCOMPARE(getColumnTexts(table, 2), (QStringList{"102", "112", "122"}));
        }
    }

    void scalarsVectorsAndEmptyTensorsAreDisplayed() {
        TensorTableModel table;
        const QAbstractItemModelTester tester(&table);
        const auto formatFirstColumn = [&](const Tensor& x) {
            table.setSlice(TensorSlice(x), computeStatistics(x));
            return getColumnTexts(table, 0);
        };
        QCOMPARE(formatFirstColumn(Tensor::scalar(true)), QStringList{"true"});
        QCOMPARE(formatFirstColumn(makeFloats({1, 3}, {0.1F, NAN, -INFINITY})), (QStringList{"0.1", "NaN", "-Inf"}));
        QCOMPARE(formatFirstColumn(makeIntegers({1}, {9007199254740993})), QStringList{"9007199254740993"});
        QCOMPARE(formatFirstColumn(makeFloats({0, 3}, {})), QStringList{});
    }

    void arrowKeysStepThroughSlices() {
        ValuesPanel panel;
        panel.showInspection(
            std::make_shared<const Inspection>(inspectValue("x", makeFloats({2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7}))));
        panel.show();
        QTest::keyClick(panel.findChild<QSpinBox*>("axis0"), Qt::Key_Up);
        QCOMPARE(getColumnTexts(*panel.findChild<QTableView*>("valuesTable")->model(), 1), (QStringList{"5", "7"}));
        QCOMPARE(panel.findChild<QLabel*>("mean")->text(), "3.5");
    }

    void tableShowsAnyTwoAxesAndCopiesToClipboard() {
        ValuesPanel panel;
        showTensor(panel, makeFloats({2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7}), "Table");
        panel.findChild<QToolButton*>("role0")->menu()->actions().at(1)->trigger();
        auto* table = panel.findChild<QTableView*>("valuesTable");
        QCOMPARE(getColumnTexts(*table->model(), 1), (QStringList{"4", "6"}));
        table->setFocus();
        QTest::keyClick(table, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClick(table, Qt::Key_C, Qt::ControlModifier);
        QCOMPARE(QGuiApplication::clipboard()->text(), "0\t4\n2\t6\n");
    }

    void tableAddressesHundredMillionElements() {
        TensorTableModel table;
        const Tensor x = makeFloats({1}, {7}).broadcastTo({100'000'001});
        table.setSlice(TensorSlice(x), {});
        const QModelIndex lastCell = table.findCell({100'000'000});
        QCOMPARE(table.getCoordinates(lastCell), Shape{100'000'000});
        QCOMPARE(lastCell.data(), "7");
        QVERIFY(!lastCell.siblingAtColumn(1).data().isValid());
    }

    void heatMapPreservesSingleNanAndShowsHoveredElement() {
        const Tensor x = generateTensor(float32, {3000, 2100},
                                        [](const Shape& index) { return index == Shape{1501, 1052} ? NAN : 1.0; });
        const TensorImage heatMap = renderHeatMap(TensorSlice(x));
        QCOMPARE(heatMap.image.size(), QSize(700, 1000));
        QCOMPARE(heatMap.image.pixel(350, 500), qRgb(255, 0, 255));
        QCOMPARE(heatMap.findElement({350, 500}), (Shape{1501, 1052}));

        ValuesPanel panel;
        showTensor(panel, makeFloats({2, 2}, {1, 2, 3, -4}), "Heat");
        auto* view = panel.findChild<ImageView*>();
        QTRY_VERIFY(view->isVisible());
        QCoreApplication::processEvents();
        QTest::mouseMove(panel.windowHandle(),
                         view->mapTo(&panel, view->imageRect().center() + QPointF(9, 9)).toPoint());
        QTRY_COMPARE(panel.findChild<QLabel*>("valuesNote")->text(), "[1,1] = -4");
    }

    void featureMapsAndImagesDetectChannelAxis() {
        const Tensor x = generateTensor(float32, {1, 3, 5, 6},
                                        [](const Shape& index) { return index[1] == 2 && index[2] == 4 ? 1.0 : 0.0; });
        const TensorImage featureMaps = renderFeatureMaps(TensorSlice(x), computeStatistics(x));
        QCOMPARE(featureMaps.image.size(), QSize(13, 11));
        QCOMPARE(featureMaps.findElement({1, 10}), (Shape{0, 2, 4, 1}));
        QVERIFY(!featureMaps.findElement({8, 8}));
        for (const Tensor& layout : {x, x.permute({0, 2, 3, 1})}) {
            const QImage image = renderImage(TensorSlice(layout), computeStatistics(x)).image;
            QCOMPARE(image.size(), QSize(6, 5));
            QCOMPARE((std::pair(image.pixel(0, 3), image.pixel(0, 4))), (std::pair(qRgb(0, 0, 0), qRgb(0, 0, 255))));
        }
    }

    void plotsAndSummariesMatchTensorElements() {
        const Tensor ramp =
            generateTensor(float32, {1, 6000}, [](const Shape& index) { return static_cast<double>(index[1]); });
        const Series line = makeLineSeries(TensorSlice(ramp));
        QCOMPARE((std::pair(line.lows.at(1), line.highs.at(1))), (std::pair(3.0, 5.0)));
        const Tensor x = makeFloats({2, 3}, {0, 64, 1, NAN, 63.5, 0});
        const Series bins = makeHistogramSeries(x, computeStatistics(x));
        QCOMPARE((std::vector{bins.highs[0], bins.highs[1], bins.highs[2], bins.highs[63]}),
                 (std::vector{2.0, 1.0, 0.0, 2.0}));
        const ElementTable channels = makeChannelTable(TensorSlice(x));
        QCOMPARE((QStringList{channels.columns[3].getText(1), channels.columns[6].getText(0)}),
                 (QStringList{"63.75", "1"}));
        const ElementTable topClasses = makeTopKTable(makeFloats({1, 3}, {1, 3, 2}), {"ant", "bee", "cat"});
        QCOMPARE((QStringList{topClasses.columns[2].getText(0), topClasses.columns[2].getText(1)}),
                 (QStringList{"bee", "cat"}));
    }

    void pinnedValueRemainsVisibleBesideCurrentValue() {
        ValuesPanel panel;
        showTensor(panel, makeFloats({2}, {1, 2}), "Table");
        QTest::mouseClick(panel.findChild<QToolButton*>("pinValue"), Qt::LeftButton);
        showTensor(panel, makeFloats({2}, {3, 4}), "Table");
        const QList<QTableView*> tables = {panel.widget(1)->findChild<QTableView*>("valuesTable"),
                                           panel.widget(2)->findChild<QTableView*>("valuesTable")};
        QCOMPARE(getColumnTexts(*tables.at(0)->model(), 0) + getColumnTexts(*tables.at(1)->model(), 0),
                 (QStringList{"3", "4", "1", "2"}));
        QVERIFY(tables[0]->isVisible() && tables[1]->isVisible());
    }

    void rowsSortNumericallyAndPreserveSelection() {
        RowTable table;
        const QAbstractItemModelTester tester(table.model());
        const std::vector times{0.9, 10.0, 2.0};
        table.setRows(
            3, {{"name", [](int row) { return row == 0 ? "=cmd()" : "plain"; }},
                {"time", [=](int row) { return formatDuration(times[row]); }, [=](int row) { return times[row]; }}});
        table.setCurrentRow(0);
        table.sortByColumn(1, Qt::DescendingOrder);
        QCOMPARE(getColumnTexts(*table.model(), 1), (QStringList{"10 ms", "2 ms", "900 µs"}));
        QCOMPARE(table.currentIndex().row(), 2);
        QTest::keyClick(&table, Qt::Key_C, Qt::ControlModifier);
        QVERIFY(QGuiApplication::clipboard()->text().endsWith("\"'=cmd()\"\t900 µs\n"));
    }

    void markupInToolTipIsEscaped() {
        const QString name = "<img src='x.png'> & <b>bold</b>";
        QCOMPARE(QTextDocumentFragment::fromHtml(makePlainToolTip(name)).toPlainText(), name);
    }
};

OPSCOPE_SUITE(ValuesPanelTest)
#include "values_panel_test.moc"
