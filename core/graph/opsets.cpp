#include "core/graph/opsets.h"

namespace opscope {

bool isNewerOpset(const Opset& opset) {
    return getMaxSupportedOpset(opset.domain) > 0 && opset.version > getMaxSupportedOpset(opset.domain);
}

int getMaxSupportedOpset(std::string_view domain) {
    if (domain.empty()) return 29;
    if (domain == "ai.onnx.ml") return 5;
    if (domain == "com.microsoft" || domain == "com.microsoft.nchwc") return 1;
    return domain == "ai.onnx.preview" || domain == "ai.onnx.preview.training" ? 1 : 0;
}

}  // namespace opscope
