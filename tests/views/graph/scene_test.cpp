#include <QXmlStreamReader>

#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "views/graph/image_export.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::views;

namespace {

/// Returns a document with random node scopes, so that modules are called repeatedly and depend on each other
/// cyclically.
DocumentPtr generateRandomDocument(Random& random) {
    Builder model;
    std::vector<Symbol> symbols{model.input("x", float32, {2})};
    std::string scope;
    for (Index index = 0, nodeCount = random.nextInt(1, 40); index < nodeCount; ++index) {
        if (random.nextInt(0, 3) == 0) {
            scope.clear();
            for (Index depth = random.nextInt(0, 3); depth > 0; --depth)
                scope += formatText("/m{}", random.nextInt(0, 1));
        }
        const auto selectRecentSymbol = [&](Index maxDistance) {
            return symbols[random.nextInt(std::max<Index>(std::ssize(symbols) - maxDistance, 0),
                                          std::ssize(symbols) - 1)];
        };
        symbols.push_back((selectRecentSymbol(2) + selectRecentSymbol(12)).named(formatText("{}/n{}", scope, index)));
    }
    model.output(symbols.back());
    return std::make_shared<const Document>(buildPlan(model));
}

std::string checkSceneInvariants(const Scene& scene) {
    const std::vector<NodeItem>& items = scene.getItems();
    for (std::size_t index = 0; index < items.size(); ++index) {
        if (!QRectF({}, scene.getSize()).adjusted(-0.01, -0.01, 0.01, 0.01).contains(items[index].bounds))
            return formatText("item {} is outside the scene bounds", index);
        for (std::size_t earlierIndex = 0; earlierIndex < index; ++earlierIndex) {
            const bool isContainer = items[earlierIndex].kind == NodeItem::Kind::ExpandedModule &&
                                     items[earlierIndex].bounds.contains(items[index].bounds);
            if (!isContainer && items[earlierIndex].bounds.intersects(items[index].bounds))
                return formatText("items {} and {} overlap", index, earlierIndex);
        }
        for (const EdgeLabel& label : scene.getLabels())
            if (items[index].kind != NodeItem::Kind::ExpandedModule && label.bounds.intersects(items[index].bounds))
                return formatText("an edge label overlaps item {}", index);
    }
    for (const Edge& edge : scene.getEdges())
        if (scene.orient(items[edge.source].bounds.bottomRight()).y() >=
            scene.orient(items[edge.target].bounds.topLeft()).y())
            return formatText("the edge from item {} points backward", edge.source);
    const Model& model = scene.getDocument().getModel();
    for (const NodeId id : model.getMainGraph().nodes) {
        for (const ValueId input : model.nodes[id].inputs) {
            const int source = scene.findItem({model.values[input].producer, input});
            const int target = scene.findItem({id});
            const auto isExpectedEdge = [&](const Edge& edge) {
                return edge.source == source && edge.target == target && edge.value == input;
            };
            if (target < 0 || (source != target && model.values[input].producer != noId &&
                               std::ranges::none_of(scene.getEdges(), isExpectedEdge)))
                return formatText("an edge into {} is missing", model.getNodeName(id));
        }
    }
    // A segment that does not end at an item must be continued by another segment, even across a module boundary.
    for (const SceneSegment& segment : scene.getSegments()) {
        const auto isContinuation = [&](const SceneSegment& next) {
            return next.value == segment.value && std::abs(next.geometry.start.x - segment.geometry.end.x) +
                                                          std::abs(next.geometry.start.y - segment.geometry.end.y) <
                                                      0.01;
        };
        if (!segment.hasArrow && std::ranges::none_of(scene.getSegments(), isContinuation))
            return formatText("an edge segment of {} has no continuation", model.values[segment.value].name);
    }
    return "";
}

}  // namespace

class SceneTest : public QObject {
    Q_OBJECT

private slots:
    void layoutIsValidAndDeterministicForAnyExpandedModules() {
        VERIFY_NO_ERROR(forEachSeed(120, [](Random& random) -> std::string {
            const DocumentPtr document = generateRandomDocument(random);
            std::set<std::string> expandedModules =
                ModuleTree(document->getModel(), mainGraph, document->getAnalysis().summary.nodeCosts).getAllPaths();
            std::erase_if(expandedModules, [&](const std::string& /*path*/) { return random.nextInt(0, 3) == 0; });
            const SceneOptions options{{.isHorizontal = random.nextBool()}, mainGraph, expandedModules};
            const Scene scene(document, options, TextMetrics::getPortable());
            const Scene rebuiltScene(document, options, TextMetrics::getPortable());
            if (!std::ranges::equal(scene.getItems(), rebuiltScene.getItems(), {}, &NodeItem::bounds,
                                    &NodeItem::bounds))
                return "the layout is not deterministic";
            return checkSceneInvariants(scene);
        }));
    }

    void exportedImagesContainEntireGraphAndEscapeNames() {
        Builder model;
        model.output("<script>&\xff", addResidualBlocks(model, 100));
        const auto document = std::make_shared<const Document>(buildPlan(model));
        const TemporaryDirectory tempDir;
        for (const char* name : {"g.svg", "g.png", "g.pdf"})
            saveGraphImage(document, {{.groupsByModule = false}}, nullptr, Theme::getLight(), tempDir / name);

        QXmlStreamReader svg(QByteArray::fromStdString(readFileContents(tempDir / "g.svg")));
        QStringList texts;
        while (!svg.atEnd())
            if (svg.readNext() == QXmlStreamReader::StartElement && svg.name() == u"text")
                texts << svg.readElementText();
        QVERIFY(!svg.hasError());
        QCOMPARE(texts.count("Softmax"), 100);
        QCOMPARE(texts.count("f32 batch×4"), 801);
        QCOMPARE(texts.count("= batch, 4"), 100);
        QCOMPARE(texts.last(), "<script>&\\xff");

        const QImage png(QString::fromStdString(tempDir / "g.png"));
        QCOMPARE_GT(png.height(), 32768);
        const QImage bottomStrip = png.copy(0, png.height() - 50, png.width(), 50);
        const auto* pixels = reinterpret_cast<const QRgb*>(bottomStrip.constBits());
        QCOMPARE_GT(
            std::count(pixels, pixels + bottomStrip.width() * bottomStrip.height(), Theme::getLight().terminal.rgb()),
            100);
        QVERIFY(readFileContents(tempDir / "g.pdf").find(" 14400.000000]") != std::string::npos);
    }
};

OPSCOPE_SUITE(SceneTest)
#include "scene_test.moc"
