#pragma once

#include <map>
#include <vector>

/// Places the boxes of a directed graph in layers, top to bottom, and routes its edges between them.
///
/// The passes are: rank the boxes (ranks.cpp); give each hyperedge one trunk of vertical segments that span the layers
/// between its targets (layers.cpp); order each layer to reduce crossings (ordering.cpp); and assign x coordinates
/// (placement.cpp). A segment is one item however many layers it spans, so memory is linear in the graph's size. No
/// pass is recursive.
namespace opscope::layout {

struct Size {
    double width = 0;
    double height = 0;
};

struct Point {
    double x = 0;
    double y = 0;
};

/// One tensor: the box of its producer and the boxes of its consumers.
struct Hyperedge {
    int source = 0;
    std::vector<int> targets;
};

struct Graph {
    /// In topological order. Back edges, which only occur in cycles, are omitted.
    std::vector<Size> boxes;
    std::vector<Hyperedge> hyperedges;
    /// The first `entryCount` boxes form the top layer, and the last `exitCount` boxes the bottom layer. They are where
    /// hyperedges cross the boundary of a module.
    int entryCount = 0;
    int exitCount = 0;
    /// The vertical gap below each box; if empty, `layerGap` is used.
    std::vector<double> gaps;
    /// Port offsets by (hyperedge index, box index), from -0.5 at the left to 0.5 at the right. The default is the
    /// center.
    std::map<std::pair<int, int>, double> ports;
};

/// A segment of a hyperedge. It runs vertically from `start` to y = `bendTop`, curves sideways until `bendBottom`, and
/// runs vertically to `end`.
struct EdgeSegment {
    int hyperedge = 0;
    Point start;
    double bendTop = 0;
    double bendBottom = 0;
    Point end;
    /// Whether the segment starts at the hyperedge's source rather than at a trunk.
    bool startsAtSource = false;
    /// The index of the box at `end`; -1 if a trunk continues from there.
    int target = -1;

    /// Returns the segment's x coordinate at `y`.
    double interpolateX(double y) const;
};

struct Layout {
    /// Each box's top left corner.
    std::vector<Point> corners;
    std::vector<EdgeSegment> edgeSegments;
    Size size;
};

constexpr double boxGap = 20;
constexpr double layerGap = 32;
constexpr double exitGap = 14;

/// The result is deterministic.
Layout computeLayout(const Graph& graph);

}  // namespace opscope::layout
