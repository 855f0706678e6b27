#pragma once

#include <QMetaType>

#include "core/graph/model.h"

namespace opscope::views {

/// The selection shared by all panels: a node and the displayed value. A model input or output has no node.
struct Selection {
    NodeId node = noId;
    ValueId value = noId;
    /// The path of a module in the displayed graph, if a module is selected instead of a node.
    std::string module;

    /// Selects `node` and its first output.
    static Selection fromNode(const Model& model, NodeId node) {
        for (const ValueId output : model.nodes[node].outputs)
            if (output != noId) return {node, output};
        return {node, noId};
    }

    bool operator==(const Selection&) const = default;
};

}  // namespace opscope::views

Q_DECLARE_METATYPE(opscope::views::Selection)
