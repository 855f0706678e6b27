#pragma once

#include "kernels/simd/vector.h"

// The functions that make up a module's KernelSet. They are documented in kernel_set.h.
namespace opscope::simd {

// A tile's accumulators, one panel row and a broadcast must fit in the registers: 32 with AVX-512 or NEON, else 16.
#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
constexpr int panelVectors = 4;
#else
constexpr int panelVectors = 2;
#endif

/// Narrow panels use taller tiles, to keep enough independent accumulators in flight.
constexpr int getTileRows(int vectorCount) {
    return vectorCount == panelVectors ? 6 : 8;
}

/// `PackFactor` is the number of values packed into one 32-bit element.
template <int PackFactor>
void multiplyPanel(const FloatPanelGemmArgs& args);
void transformInputs(const WinogradTransformArgs& args);
void transformWeights(const WinogradTransformArgs& args);
float transformOutputs(const WinogradTransformArgs& args, const float* bias);
void reduceWindows(const FloatWindowArgs& args);
void convolveDepthwiseRow(const DepthwiseRowArgs& args);
void transpose(const float* source, Index sourceStride, float* target, Index targetStride, Index rowCount,
               Index columnCount);
void unary(Unary function, UnaryParameters parameters, const Block& block);
void binary(Binary function, const Block& block);
void power(const Block& block);
void shiftAndScale(const Block& block);
void select(const Block& block);
void convertHalfToFloat(const Block& block);
void convertFloatToHalf(const Block& block);
void multiplyDoublePanel(const PanelGemmArgs<double>& args);
void runPipeline(const Pipeline& pipeline);
float reduceRow(Reduction reduction, const float* row, Index length);
void reduceColumns(Reduction reduction, const float* source, Index stride, Index rowCount, Index columnCount,
                   float* result);
void softmaxRow(const float* row, float* result, Index length, bool isLogSoftmax);
RowMoments normalizeRow(const float* row, const float* scale, const float* bias, float* result, Index length,
                        float epsilon);

}  // namespace opscope::simd
