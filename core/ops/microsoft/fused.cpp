#include "core/ops/conv_matmul_common.h"
#include "core/ops/microsoft/common.h"
#include "core/ops/pointwise.h"
#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"

namespace opscope::ops {
namespace {

using kernels::Unary;
constexpr float defaultEpsilon = 1e-12F;

Tensor addOptional(const Tensor& x, const OpContext& context, Index input) {
    return context.hasInput(input) ? x + context.getInput(input) : x;
}

FusedElementwise::Slot addOptional(FusedElementwise& fusion, FusedElementwise::Slot x, FusedElementwise::Slot addend) {
    return addend == FusedElementwise::noSlot ? x : fusion.binary(kernels::Binary::Add, x, addend);
}

template <Unary Function>
OpKernel prepareBiasActivation(Attributes& /*attributes*/) {
    return makeFusedKernel(
        [](OpContext& context) { return kernels::unary(Function, addOptional(context.getInput(0), context, 1)); },
        [](FusedElementwise& fusion, const InputSlots& inputs) {
            return fusion.unary(Function, addOptional(fusion, inputs[0], inputs[1]));
        });
}

OpKernel prepareQuickGelu(Attributes& attributes) {
    return makeUnaryKernel(Unary::Swish, {attributes.getFloat("alpha", 1.702F)});
}

std::function<Tensor(const Tensor&)> readActivation(Attributes& attributes, std::vector<float> alphas,
                                                    std::vector<float> betas) {
    const std::string name = attributes.getString("activation", "");
    if (name.empty()) return [](const Tensor& x) { return x; };
    return makeActivation(name, alphas, betas);
}

OpKernel prepareFusedConv(Attributes& attributes) {
    const auto activate = readConvActivation(attributes);
    return [activate, conv = makeConvKernel(attributes)](OpContext& context) {
        return activate(addOptional(conv(context), context, 3));
    };
}

OpKernel prepareFusedGemm(Attributes& attributes) {
    const auto readFloats = [&](std::initializer_list<const char*> names) {
        std::vector<float> values;
        for (const char* name : names)
            if (const std::optional<float> value = attributes.find<float>(name)) values.push_back(*value);
        return values;
    };
    const auto activate = readActivation(attributes, readFloats({"activation_alpha"}),
                                         readFloats({"activation_beta", "activation_gamma"}));
    return [activate, gemm = makeGemmKernel(attributes)](OpContext& context) { return activate(gemm(context)); };
}

/// Moves axis 0 to the second-to-last position, as transBatchA and transBatchB specify.
Tensor transposeBatchAxes(const Tensor& x) {
    return x.rank() < 3 ? x : x.permute(Shape::makeAxes(x.rank() - 1).dropFront(1) + Shape{0, x.rank() - 1});
}

OpKernel prepareFusedMatMul(Attributes& attributes) {
    const float alpha = attributes.getFloat("alpha", 1);
    const std::array transposes{attributes.getBool("transA"), attributes.getBool("transB")};
    const std::array transposesBatch{attributes.getBool("transBatchA"), attributes.getBool("transBatchB")};
    return [=](OpContext& context) {
        const auto readOperand = [&](Index input) {
            const Tensor x =
                transposesBatch[input] ? transposeBatchAxes(context.getInput(input)) : context.getInput(input);
            return transposes[input] ? kernels::transposeMatrices(x) : x;
        };
        const Tensor product = transposesBatch[1] ? kernels::matMul(readOperand(0), readOperand(1))
                                                  : multiplyByInput(readOperand(0), context, 1, transposes[1]);
        return alpha == 1 ? product : product * alpha;
    };
}

template <bool IsSimplified>
OpKernel prepareSkipLayerNormalization(Attributes& attributes) {
    const float epsilon = attributes.getFloat("epsilon", defaultEpsilon);
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        const Tensor bias = fusion.getTensor(inputs[3]);
        if (IsSimplified || (inputs[3] != FusedElementwise::noSlot && !bias)) return FusedElementwise::noSlot;
        const FusedElementwise::Slot sum =
            addOptional(fusion, fusion.binary(kernels::Binary::Add, inputs[0], inputs[1]), inputs[4]);
        return fusion.layerNorm(sum, -1, fusion.getTensor(inputs[2]), bias, epsilon);
    };
    const auto run = [=](OpContext& context) {
        const Tensor sum = addOptional(context.getInput(0) + context.getInput(1), context, IsSimplified ? 3 : 4);
        const kernels::NormalizationResult result =
            IsSimplified ? kernels::rmsNorm(sum, -1, context.getInput(2), epsilon)
                         : kernels::layerNorm(sum, -1, context.getInput(2), context.getOptionalInput(3), epsilon);
        context.setOutput(0, result.values);
        context.setExactOutput(1, IsSimplified
                                      ? kernels::makeZeroScalar(sum.type()).broadcastTo(result.inverseStdDev.shape())
                                      : result.mean);
        context.setExactOutput(2, result.inverseStdDev);
        context.setOutput(3, sum);
    };
    return makeFusedKernel(run, appendToFusion);
}

OpKernel prepareEmbedLayerNormalization(Attributes& attributes) {
    const float epsilon = attributes.getFloat("epsilon", defaultEpsilon);
    attributes.ignore("mask_index_type");
    return [=](OpContext& context) {
        const Tensor ids = requireRank(context.getInput(0), 2, "input_ids");
        const auto gatherEmbeddings = [&](Index tableInput, const Tensor& indices) {
            return kernels::widenToFloat32(gatherFromInput(context, tableInput, indices));
        };
        Tensor sum =
            gatherEmbeddings(2, ids) +
            gatherEmbeddings(3, context.hasInput(8) ? context.getInput(8) : kernels::makeAxisIndices(ids.shape(), 1));
        if (context.hasInput(1)) sum = sum + gatherEmbeddings(4, context.getInput(1));
        context.setOutput(
            0, kernels::layerNorm(sum, -1, context.getInput(5), context.getOptionalInput(6), epsilon).values);
        const Tensor mask = context.hasInput(7) ? requireShape(context.getInput(7), ids.shape(), "the mask")
                                                : kernels::makeZeroScalar(ElementType::Int32).broadcastTo(ids.shape());
        context.setOutput(1, kernels::selectIndex(kernels::reduce(kernels::Reduction::Sum, mask, {1}), 1, 0));
        context.setOutput(2, sum);
    };
}

}  // namespace

std::function<Tensor(const Tensor&)> readConvActivation(Attributes& attributes) {
    const std::vector<float> parameters = attributes.getFloats("activation_params");
    return readActivation(attributes, parameters,
                          {parameters.begin() + (parameters.empty() ? 0 : 1), parameters.end()});
}

OperatorDefs getMicrosoftFusedOperators() {
    return {
        {"com.microsoft.BiasGelu", 1, 2, Category::Activation, Arithmetic | IsElementwise,
         prepareBiasActivation<Unary::Gelu>},
        {"com.microsoft.EmbedLayerNormalization", 1, 9, Category::Normalization, Arithmetic,
         prepareEmbedLayerNormalization},
        {"com.microsoft.FastGelu", 1, 2, Category::Activation, Arithmetic | IsElementwise,
         prepareBiasActivation<Unary::GeluTanh>},
        {"com.microsoft.FusedConv",
         1,
         4,
         Category::Convolution,
         Arithmetic,
         prepareFusedConv,
         {FlopFormula::Convolution, 1}},
        {"com.microsoft.FusedGemm", 1, 3, Category::MatMul, Arithmetic, prepareFusedGemm, {FlopFormula::MatMul}},
        {"com.microsoft.FusedMatMul", 1, 2, Category::MatMul, Arithmetic, prepareFusedMatMul},
        {"com.microsoft.Gelu", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareUnary<Unary::Gelu>},
        {"com.microsoft.QuickGelu", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareQuickGelu},
        {"com.microsoft.SkipLayerNormalization", 1, 5, Category::Normalization, Arithmetic,
         prepareSkipLayerNormalization<false>},
        {"com.microsoft.SkipSimplifiedLayerNormalization", 1, 4, Category::Normalization, Arithmetic,
         prepareSkipLayerNormalization<true>},
    };
}

}  // namespace opscope::ops
