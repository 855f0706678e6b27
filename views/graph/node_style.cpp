#include "views/graph/node_style.h"

namespace opscope::views::node_style {

QColor getCategoryColor(ops::Category category) {
    using enum ops::Category;
    switch (category) {
        case ControlFlow: return QRgb{0x8f3f66};
        case Convolution:
        case Recurrent:
        case Attention:
        case MatMul: return QRgb{0x38609c};
        case Normalization: return QRgb{0x2c7268};
        case Activation: return QRgb{0x9a4b2e};
        case Pooling:
        case Reduction: return QRgb{0x4a7536};
        case Quantization:
        case Cast: return QRgb{0x72509a};
        case Resampling:
        case Gather:
        case DataMovement: return QRgb{0x80683c};
        default: return QRgb{0x4b525c};
    }
}

}  // namespace opscope::views::node_style
