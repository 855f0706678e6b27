#include "core/layout/layout.h"

#include <set>

#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::layout;

namespace {

Graph makeRandomGraph(Random& random) {
    Graph graph;
    const Index maxEdgeSpan = random.choose({2, 5, 40});
    for (int box = 0, boxCount = static_cast<int>(random.nextInt(1, 60)); box < boxCount; ++box) {
        graph.boxes.push_back(
            {static_cast<double>(random.nextInt(30, 150)), static_cast<double>(random.nextInt(20, 60))});
        graph.hyperedges.push_back({box});
        for (Index inputCount = box == 0 ? 0 : random.nextInt(0, 3); inputCount > 0; --inputCount)
            graph.hyperedges[random.nextInt(std::max<Index>(box - maxEdgeSpan, 0), box - 1)].targets.push_back(box);
    }
    return graph;
}

bool isOverlappingBox(const Graph& graph, const Layout& layout, std::size_t box, Point corner, Size size) {
    const Point& boxCorner = layout.corners[box];
    return corner.x < boxCorner.x + graph.boxes[box].width && boxCorner.x < corner.x + size.width &&
           corner.y < boxCorner.y + graph.boxes[box].height && boxCorner.y < corner.y + size.height;
}

std::string checkLayout(const Graph& graph, const Layout& layout) {
    for (std::size_t box = 0; box < graph.boxes.size(); ++box) {
        const Point corner = layout.corners[box];
        if (corner.x < 0 || corner.x + graph.boxes[box].width > layout.size.width)
            return formatText("box {} is outside the layout bounds", box);
        for (std::size_t otherBox = 0; otherBox < box; ++otherBox)
            if (isOverlappingBox(graph, layout, otherBox, corner, graph.boxes[box]))
                return formatText("boxes {} and {} overlap", box, otherBox);
        for (const EdgeSegment& segment : layout.edgeSegments)
            if (isOverlappingBox(graph, layout, box, {segment.end.x, segment.bendBottom},
                                 {0, segment.end.y - segment.bendBottom}))
                return formatText("hyperedge {} intersects box {}", segment.hyperedge, box);
    }
    std::set<std::pair<int, int>> actualEdges;
    for (const EdgeSegment& segment : layout.edgeSegments) {
        if (segment.start.y > segment.bendTop || segment.bendTop >= segment.bendBottom ||
            segment.bendBottom > segment.end.y)
            return formatText("hyperedge {} points upward", segment.hyperedge);
        if (segment.target >= 0) actualEdges.emplace(segment.hyperedge, segment.target);
    }
    std::set<std::pair<int, int>> expectedEdges;
    for (const Hyperedge& hyperedge : graph.hyperedges)
        for (const int target : hyperedge.targets) expectedEdges.emplace(hyperedge.source, target);
    return actualEdges == expectedEdges ? "" : "the edge segments do not match the hyperedges";
}

Graph makePathGraph(int boxCount) {
    Graph graph{std::vector<Size>(boxCount, {80, 20})};
    for (int box = 0; box + 1 < boxCount; ++box) graph.hyperedges.push_back({box, {box + 1}});
    return graph;
}

}  // namespace

class LayoutTest : public QObject {
    Q_OBJECT

private slots:
    void nothingOverlapsAndEveryEdgePointsDown() {
        VERIFY_NO_ERROR(forEachSeed(300, [](Random& random) {
            const Graph graph = makeRandomGraph(random);
            return checkLayout(graph, computeLayout(graph));
        }));
    }

    void residualBlocksAreVerticallyAligned() {
        Graph graph = makePathGraph(10);
        for (const int box : {0, 3, 6}) graph.hyperedges[box].targets.push_back(box + 3);
        for (const Point& corner : computeLayout(graph).corners) QCOMPARE(corner.x, computeLayout(graph).corners[0].x);
    }

    void anEdgeCrossingIsRemoved() {
        const Layout layout = computeLayout({std::vector<Size>(4, {80, 20}), {{0, {3}}, {1, {2}}}});
        QCOMPARE(layout.corners[0].x, layout.corners[3].x);
        QCOMPARE(layout.corners[1].x, layout.corners[2].x);
    }

    void edgesFromOneSourceShareOneVerticalSegment() {
        constexpr int boxCount = 50'000;
        Graph graph = makePathGraph(boxCount);
        for (int box = 100; box < boxCount; box += 100) graph.hyperedges[0].targets.push_back(box);
        const Layout layout = computeLayout(graph);
        QCOMPARE(layout.edgeSegments.size(), boxCount - 1 + 2 * 499);
        QCOMPARE_LE(layout.size.width, 80 + 2 * boxGap);
    }

    void onlyTheBackEdgeOfACycleIsDropped() {
        Graph graph = makePathGraph(3);
        graph.hyperedges.push_back({2, {0, 2}});
        QCOMPARE(computeLayout(graph).edgeSegments.size(), 2);
    }
};

OPSCOPE_SUITE(LayoutTest)
#include "layout_test.moc"
