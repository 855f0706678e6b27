#include "core/report/documentation.h"

#include "core/onnx/schemas.h"
#include "kernels/tensor/error.h"

namespace opscope {

std::string getNodeDocumentation(const Model& model, NodeId node) {
    const Node& modelNode = model.nodes[node];
    if (modelNode.domain != paddleDomain) return formatSchemaDocumentation(modelNode);
    if (modelNode.function == noId) return "";
    std::vector<std::string> loweredOps;
    std::string texts;
    for (const NodeId loweredNode : model.graphs[modelNode.function].nodes) {
        if (std::ranges::count(loweredOps, model.nodes[loweredNode].op) == 0)
            texts += "\n\n" + formatSchemaDocumentation(model.nodes[loweredNode]);
        loweredOps.push_back(model.nodes[loweredNode].op);
    }
    if (loweredOps.empty()) return "This Paddle operator forwards its input or produces a constant.";
    return formatText("This Paddle operator runs as ONNX's {}.{}", joinText(loweredOps, ", ", std::identity{}), texts);
}

}  // namespace opscope
