#include "core/runtime/kernel_names.h"

namespace opscope {
namespace {

constexpr const char* elementwiseKernel = "elementwise";

}  // namespace

const char* getDefaultKernelName(const ops::OperatorDef& definition) {
    using enum ops::Category;
    switch (definition.category) {
        case Convolution: return "convolution";
        case Recurrent: return "recurrent";
        case Attention: return "attention";
        case MatMul: return "packed GEMM";
        case Normalization: return "normalization";
        case Pooling: return "pooling";
        case Resampling: return "resampling";
        case Reduction: return "reduction";
        case Activation:
        case Math: return definition.hasTrait(ops::IsElementwise) ? elementwiseKernel : nullptr;
        default: return nullptr;
    }
}

const char* selectKernelName(const char* currentName, const char* newName) {
    return !currentName || (newName && std::string_view(currentName) == elementwiseKernel) ? newName : currentName;
}

}  // namespace opscope
