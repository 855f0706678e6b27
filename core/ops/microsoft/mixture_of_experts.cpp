#include "core/ops/microsoft/expert_weights.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"
#include "kernels/reduce/sorting.h"

namespace opscope::ops {
namespace {

/// The activation between an expert's layers.
class ExpertActivation {
public:
    explicit ExpertActivation(Attributes& attributes)
        : kind_(attributes.getEnum<Kind>("activation_type",
                                         {"relu", "gelu", "silu", "identity", "relu2", "swiglu", "geglu"})),
          swigluFusion_(attributes.getInt("swiglu_fusion", 0)),
          alpha_(attributes.getFloat("activation_alpha", 1)),
          beta_(attributes.getFloat("activation_beta", 0)),
          limit_(attributes.getFloat("swiglu_limit", std::numeric_limits<float>::infinity())),
          clampsAfterActivation_(attributes.getBool("swiglu_limit_after_activation")) {
        if (swigluFusion_ < 0 || swigluFusion_ > 2) fail("swiglu_fusion is {}, but must be 0, 1 or 2", swigluFusion_);
    }

    bool requiresLinearInput() const { return kind_ == Kind::Swiglu || kind_ == Kind::Geglu; }
    /// Returns whether fc1 computes both the gate and the linear input.
    bool isFused() const { return requiresLinearInput() && swigluFusion_ != 0; }

    /// `linear` is the output of fc3, or a null tensor.
    Tensor apply(Tensor gate, Tensor linear) const {
        if (isFused()) {
            const Index size = gate.shape()[1] / 2;
            linear = swigluFusion_ == 1 ? gate.slice(1, 1, size, 2) : gate.slice(1, size, size);
            gate = gate.slice(1, 0, size, swigluFusion_ == 1 ? 2 : 1);
        }
        if (kind_ == Kind::Swiglu)
            linear = kernels::clip(linear, kernels::makeScalar(linear.type(), -limit_),
                                   kernels::makeScalar(linear.type(), limit_)) +
                     beta_;
        return linear ? activate(gate) * linear : activate(gate);
    }

private:
    enum class Kind : std::uint8_t { Relu, Gelu, Silu, Identity, SquaredRelu, Swiglu, Geglu };

    Tensor activate(const Tensor& x) const {
        using kernels::Unary;
        const auto clamp = [&](const Tensor& y) { return kernels::clip(y, {}, kernels::makeScalar(y.type(), limit_)); };
        switch (kind_) {
            case Kind::Relu: return kernels::unary(Unary::Relu, x);
            case Kind::SquaredRelu: return kernels::unary(Unary::Square, kernels::unary(Unary::Relu, x));
            case Kind::Gelu:
            case Kind::Geglu: return kernels::unary(Unary::GeluTanh, x);
            case Kind::Silu: return kernels::unary(Unary::Swish, x, {1});
            case Kind::Swiglu:
                return clampsAfterActivation_ ? clamp(kernels::unary(Unary::Swish, x, {alpha_}))
                                              : kernels::unary(Unary::Swish, clamp(x), {alpha_});
            default: return x;
        }
    }

    Kind kind_;
    Index swigluFusion_;
    float alpha_;
    float beta_;
    float limit_;
    bool clampsAfterActivation_;
};

/// MoE and QMoE: each token is the weighted sum of the outputs of its top k experts.
class MixtureOfExperts {
public:
    MixtureOfExperts(Attributes& attributes, const std::array<ExpertLayer, 3>& layers)
        : layers_(layers),
          activation_(attributes),
          topK_(attributes.getInt("k", 1)),
          normalizesWeights_(attributes.getBool("normalize_routing_weights")),
          usesSparseMixer_(attributes.getBool("use_sparse_mixer")) {
        if (topK_ < 1) fail("k is {}, but must be at least 1", topK_);
        if (usesSparseMixer_ && topK_ != 2) fail("use_sparse_mixer requires k = 2, but k is {}", topK_);
    }

    Tensor operator()(OpContext& context) const {
        const Tensor input = context.getInput(0);
        if (!isFloat(input.type()) || input.rank() < 2 || input.rank() > 3 || input.shape().back() == 0)
            fail("input is {}, but must be floats with 2 or 3 axes and a positive hidden size", describe(input));
        const Index hiddenSize = input.shape().back();
        const Tensor tokens = kernels::reshape(input, {input.size() / hiddenSize, hiddenSize});
        const Index tokenCount = tokens.shape()[0];
        const Tensor logits = requireShape(context.getInput(1), {tokenCount, -1}, "router_probs");
        requireSameType(input, logits);
        const Index expertCount = logits.shape()[1];
        if (topK_ > expertCount) fail("k is {}, but router_probs has {} experts", topK_, expertCount);
        const Index intermediateSize = checkLayers(context, expertCount, hiddenSize);
        if (tokenCount == 0) return context.getInput(0);

        // Searching in reverse breaks ties in favor of the higher index, as in ONNX Runtime's CPU kernel.
        const Tensor experts =
            Tensor::scalar(expertCount - 1) - kernels::computeTopKIndices(kernels::flip(logits, 1), 1, topK_, true);
        const Tensor outputs = runExperts(context, tokens, kernels::toIntegers(experts), intermediateSize);
        const Tensor weighted = kernels::reshape(outputs, {tokenCount, topK_, hiddenSize}) *
                                kernels::unsqueeze(computeRoutingWeights(context, logits, experts), Shape{2});
        return kernels::reshape(kernels::reduce(kernels::Reduction::Sum, weighted, {1}), input.shape());
    }

private:
    static constexpr Index routerWeightsInput = 14;

    /// Validates the shapes of the layers and returns the intermediate size.
    Index checkLayers(const OpContext& context, Index expertCount, Index hiddenSize) const {
        const Index size = layers_[1].countWeights(context) / hiddenSize;
        if (size == 0) fail("fc2_experts_weights has fewer weights per expert than the hidden size {}", hiddenSize);
        layers_[0].validateShapes(context, {expertCount, activation_.isFused() ? 2 * size : size, hiddenSize});
        layers_[1].validateShapes(context, {expertCount, hiddenSize, size});
        if (layers_[2].isPresent(context)) {
            if (activation_.isFused()) fail("fc3_experts_weights requires swiglu_fusion = 0");
            layers_[2].validateShapes(context, {expertCount, size, hiddenSize});
        } else if (activation_.requiresLinearInput() && !activation_.isFused()) {
            fail("a gated activation_type with swiglu_fusion = 0 requires fc3_experts_weights");
        }
        return size;
    }

    /// Returns one row for each route, which is a token and one of its k experts. Each expert runs once.
    Tensor runExperts(const OpContext& context, const Tensor& tokens, const std::vector<Index>& expertByRoute,
                      Index intermediateSize) const {
        std::map<Index, std::vector<Index>> routesByExpert;
        for (Index route = 0; route < std::ssize(expertByRoute); ++route)
            routesByExpert[expertByRoute[route]].push_back(route);
        std::vector<Tensor> outputs;
        std::vector<Index> rowByRoute(expertByRoute.size());
        Index rowCount = 0;
        for (const auto& [expert, routes] : routesByExpert) {
            for (const Index route : routes) rowByRoute[route] = rowCount++;
            const Tensor x = kernels::gather(tokens, Tensor::vector(routes) / Tensor::scalar(topK_), 0);
            const Tensor hidden = activation_.apply(
                layers_[0].apply(context, x, expert, activation_.isFused() ? 2 * intermediateSize : intermediateSize),
                layers_[2].isPresent(context) ? layers_[2].apply(context, x, expert, intermediateSize) : Tensor());
            outputs.push_back(layers_[1].apply(context, hidden, expert, tokens.shape()[1]));
        }
        return kernels::gather(kernels::concatenate(outputs, 0), Tensor::vector(rowByRoute), 0);
    }

    /// Returns the routing weights, with shape [tokens, k].
    Tensor computeRoutingWeights(const OpContext& context, const Tensor& logits, const Tensor& experts) const {
        if (context.hasInput(routerWeightsInput)) {
            Tensor weights = kernels::gatherElements(
                requireShape(context.getInput(routerWeightsInput), logits.shape(), "router_weights"), experts, 1);
            if (!normalizesWeights_) return weights;
            const Tensor sum = kernels::reduce(kernels::Reduction::Sum, weights, {1});
            const Tensor zero = kernels::makeZeroScalar(sum.type());
            return kernels::where(kernels::compare(kernels::Comparison::Equal, sum, zero), zero, weights / sum);
        }
        if (usesSparseMixer_) return computeSparseMixerWeights(logits, experts);
        // For 2-, 4- and 8-bit integer weights, ONNX Runtime's CPU kernel normalizes regardless of
        // normalize_routing_weights.
        if (normalizesWeights_ || layers_[0].isByteAlignedInteger())
            return kernels::softmax(kernels::gatherElements(logits, experts, 1), 1, false);
        return kernels::gatherElements(kernels::softmax(logits, 1, false), experts, 1);
    }

    /// SparseMixer at inference, as in Phi-3.5-MoE: an expert's weight is its softmax among the remaining experts whose
    /// logits are within twice the jitter of its own.
    static Tensor computeSparseMixerWeights(const Tensor& logits, const Tensor& experts) {
        constexpr double jitter = 0.01;
        constexpr double maskedLogit = -std::numeric_limits<double>::infinity();
        const Tensor magnitudes = kernels::unary(kernels::Unary::Abs, logits);
        Tensor remaining = logits;
        std::vector<Tensor> weights;
        for (const Index rank : {0, 1}) {
            const Tensor expert = experts.slice(1, rank, 1);
            const Tensor logit = kernels::gatherElements(logits, expert, 1);
            const Tensor threshold = kernels::binary(kernels::Binary::Max, magnitudes, logit) * (2 * jitter);
            const auto exclude = [&](const Tensor& condition) {
                return kernels::where(condition, kernels::makeScalar(logits.type(), maskedLogit), remaining);
            };
            const Tensor candidates =
                exclude(kernels::compare(kernels::Comparison::Greater, logit - logits, threshold));
            weights.push_back(kernels::gatherElements(kernels::softmax(candidates, 1, false), expert, 1));
            remaining = exclude(
                kernels::compare(kernels::Comparison::Equal, kernels::makeAxisIndices(logits.shape(), 1), expert));
        }
        return kernels::concatenate(weights, 1);
    }

    std::array<ExpertLayer, 3> layers_;
    ExpertActivation activation_;
    Index topK_;
    bool normalizesWeights_;
    bool usesSparseMixer_;
};

OpKernel prepareMoe(Attributes& attributes) {
    return MixtureOfExperts(attributes, {ExpertLayer::makeUnquantized(0), ExpertLayer::makeUnquantized(1),
                                         ExpertLayer::makeUnquantized(2)});
}

OpKernel prepareQuantizedMoe(Attributes& attributes) {
    // accuracy_level permits a lower precision, but does not require one.
    attributes.ignore("accuracy_level");
    return MixtureOfExperts(attributes,
                            {ExpertLayer::makeQuantized(attributes, 0), ExpertLayer::makeQuantized(attributes, 1),
                             ExpertLayer::makeQuantized(attributes, 2)});
}

}  // namespace

OperatorDefs getMicrosoftExpertOperators() {
    return {
        {"com.microsoft.MoE", 1, 8, Category::MatMul, Arithmetic, prepareMoe},
        {"com.microsoft.QMoE", 1, 17, Category::MatMul, Arithmetic | IsQuantized, prepareQuantizedMoe},
    };
}

}  // namespace opscope::ops
