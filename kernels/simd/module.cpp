#include <bit>
#include <numeric>

#include "kernels/simd/loops.h"

using namespace opscope::simd;

namespace {

template <int PackFactor>
void multiplyIntegerPanel(const PanelGemmArgs<std::int32_t>& args) {
    multiplyPanel<PackFactor>(std::bit_cast<FloatPanelGemmArgs>(args));
}

}  // namespace

/// The module's only export.
extern "C" __attribute__((visibility("default"))) const KernelSet opscopeKernelSet{
    .name = OPSCOPE_ISA_NAME,
    .laneCount = laneCount,
    .panelWidth = panelVectors * laneCount,
    .tileRows = std::lcm(getTileRows(1), getTileRows(panelVectors)),
    .multiplyPanel = multiplyPanel<1>,
    .multiplyDoublePanel = multiplyDoublePanel,
    .multiplyInt16Panel = multiplyIntegerPanel<2>,
#ifdef __AVX512VNNI__
    .multiplyInt8Panel = multiplyIntegerPanel<4>,
#endif
    .transformInputs = transformInputs,
    .transformWeights = transformWeights,
    .transformOutputs = transformOutputs,
    .reduceWindows = reduceWindows,
    .convolveDepthwiseRow = convolveDepthwiseRow,
    .transpose = transpose,
    .unary = unary,
    .binary = binary,
    .power = power,
    .shiftAndScale = shiftAndScale,
    .select = opscope::simd::select,
    .convertHalfToFloat = convertHalfToFloat,
    .convertFloatToHalf = convertFloatToHalf,
    .runPipeline = runPipeline,
    .reduceRow = reduceRow,
    .reduceColumns = reduceColumns,
    .softmaxRow = softmaxRow,
    .normalizeRow = normalizeRow,
};
