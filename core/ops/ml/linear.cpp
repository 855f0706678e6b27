// Linear models and support vector machines.

#include <cmath>
#include <numeric>

#include "core/ops/ml/common.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/unary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::ops {
namespace {

using namespace ml;
using kernels::Unary;

OpKernel prepareLinearClassifier(Attributes& attributes) {
    // post_transform already determines how the class probabilities are normalized.
    attributes.ignore("multi_class");
    return [weights = readFloat64Attribute(attributes, {"coefficients"}),
            intercepts = readFloat64Attribute(attributes, {"intercepts"}), labels = readLabels(attributes),
            transform = readPostTransform(attributes)](OpContext& context) {
        Tensor scores = computeLinearScores(readSamples(context), weights, intercepts);
        if (scores.shape()[1] == 1 && labels.size() == 2) scores = expandBinaryScores(scores, false);
        setClassifierOutputs(context, labels, scores, scores, transform);
    };
}

OpKernel prepareLinearRegressor(Attributes& attributes) {
    return
        [weights = readFloat64Attribute(attributes, {"coefficients"}),
         intercepts = readFloat64Attribute(attributes, {"intercepts"}), targetCount = attributes.getInt("targets", 1),
         transform = readPostTransform(attributes)](OpContext& context) {
            const Tensor scores = requireShape(computeLinearScores(readSamples(context), weights, intercepts),
                                               {-1, targetCount}, "the result");
            return kernels::cast(applyPostTransform(scores, transform), ElementType::Float32);
        };
}

class SupportVectors {
public:
    explicit SupportVectors(Attributes& attributes)
        : kernelType_(attributes.getEnum<KernelType>("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})),
          vectors_(readFloat64Attribute(attributes, {"support_vectors"})),
          parameters_(attributes.getFloats("kernel_params")) {
        parameters_.resize(3);
    }

    bool empty() const { return vectors_.size() == 0; }

    /// Returns the kernel function's value for each pair of a sample and a support vector.
    Tensor evaluateKernel(const Tensor& samples) const {
        const double gamma = parameters_[0];
        Tensor dotProducts = computeLinearScores(samples, vectors_, {});
        switch (kernelType_) {
            case KernelType::Linear: return dotProducts;
            case KernelType::Polynomial:
                return kernels::power(dotProducts * gamma + parameters_[1], Tensor::scalar(parameters_[2]));
            case KernelType::Sigmoid: return kernels::unary(Unary::Tanh, dotProducts * gamma + parameters_[1]);
            case KernelType::Rbf: break;
        }
        const auto computeSquaredNorms = [](const Tensor& rows) {
            return kernels::reduce(kernels::Reduction::Sum, rows * rows, {1});
        };
        const Tensor vectorNorms = kernels::transposeMatrices(
            computeSquaredNorms(kernels::reshape(vectors_, {dotProducts.shape()[1], samples.shape()[1]})));
        return kernels::unary(Unary::Exp, (dotProducts * 2 - computeSquaredNorms(samples) - vectorNorms) * gamma);
    }

private:
    enum class KernelType : std::uint8_t { Linear, Polynomial, Rbf, Sigmoid };

    KernelType kernelType_;
    Tensor vectors_;
    /// gamma, coef0 and the degree.
    std::vector<float> parameters_;
};

OpKernel prepareSvmRegressor(Attributes& attributes) {
    attributes.ignore("n_supports");
    return [vectors = SupportVectors(attributes), weights = readFloat64Attribute(attributes, {"coefficients"}),
            offset = readFloat64Attribute(attributes, {"rho"}), isOneClass = attributes.getBool("one_class"),
            transform = readPostTransform(attributes)](OpContext& context) {
        const Tensor samples = readSamples(context);
        Tensor scores =
            computeLinearScores(vectors.empty() ? samples : vectors.evaluateKernel(samples), weights, offset);
        if (isOneClass) scores = kernels::mapAsDouble(scores, [](double score) { return score > 0 ? 1.0 : -1.0; });
        return kernels::cast(applyPostTransform(scores, transform), ElementType::Float32);
    };
}

/// Returns class probabilities from the `pairwise` probabilities, using the second method of Wu, Lin and Weng (2004).
/// The stopping criterion is that of LIBSVM, since the models were calibrated with it.
std::vector<double> couplePairwiseProbabilities(const std::vector<double>& pairwise, Index classCount) {
    std::vector<double> hessian(classCount * classCount);
    for (Index a = 0; a < classCount; ++a) {
        for (Index b = 0; b < classCount; ++b) {
            if (a == b) continue;
            hessian[a * classCount + a] += pairwise[b * classCount + a] * pairwise[b * classCount + a];
            hessian[a * classCount + b] = -pairwise[b * classCount + a] * pairwise[a * classCount + b];
        }
    }
    std::vector<double> probabilities(classCount, 1 / static_cast<double>(classCount));
    const auto computeGradient = [&](Index a) {
        return std::inner_product(probabilities.begin(), probabilities.end(), hessian.begin() + a * classCount, 0.0);
    };
    const auto computeMeanGradient = [&] {
        double total = 0;
        for (Index a = 0; a < classCount; ++a) total += probabilities[a] * computeGradient(a);
        return total;
    };
    for (Index iteration = 0; iteration < std::max<Index>(100, classCount); ++iteration) {
        const double meanGradient = computeMeanGradient();
        double maxError = 0;
        for (Index a = 0; a < classCount; ++a)
            maxError = std::max(maxError, std::abs(computeGradient(a) - meanGradient));
        if (maxError < 0.005 / static_cast<double>(classCount)) break;
        for (Index a = 0; a < classCount; ++a) {
            const double delta = (computeMeanGradient() - computeGradient(a)) / hessian[a * classCount + a];
            probabilities[a] += delta;
            for (double& probability : probabilities) probability /= 1 + delta;
        }
    }
    return probabilities;
}

/// A one-vs-one classifier: one decision per pair of classes, followed by a majority vote.
class SvmClassifier {
public:
    explicit SvmClassifier(Attributes& attributes)
        : vectors_(attributes),
          labels_(readLabels(attributes)),
          weights_(readFloat64Attribute(attributes, {"coefficients"})),
          offsets_(readFloat64Attribute(attributes, {"rho"})),
          plattSlopes_(attributes.getFloats("prob_a")),
          plattOffsets_(attributes.getFloats("prob_b")),
          transform_(readPostTransform(attributes)) {
        const std::vector<Index> counts = attributes.getInts("vectors_per_class");
        if (vectors_.empty()) return;
        const Index classCount = labels_.size();
        std::vector<Index> starts{0};
        for (const Index count : counts) starts.push_back(starts.back() + std::clamp<Index>(count, 0, weights_.size()));
        const Index vectorCount = starts.back();
        if (std::ssize(counts) != classCount ||
            weights_.size() != checkedMultiply(classCount - 1, vectorCount, "the coefficient count"))
            fail("coefficients has {} entries, which is inconsistent with {} classes and {} support vectors",
                 weights_.size(), classCount, vectorCount);
        if (plattSlopes_.size() != plattOffsets_.size())
            fail("prob_a and prob_b have {} and {} entries, but must have the same length", plattSlopes_.size(),
                 plattOffsets_.size());

        // Each support vector has one coefficient per other class. Expand these into one dense row per class pair.
        std::vector<double> rows;
        for (Index first = 0; first < classCount; ++first) {
            for (Index second = first + 1; second < classCount; ++second) {
                pairs_.emplace_back(first, second);
                rows.resize(rows.size() + vectorCount);
                for (const auto& [classIndex, coefficientRow] :
                     {std::pair(first, second - 1), std::pair(second, first)})
                    std::copy_n(weights_.data<double>() + coefficientRow * vectorCount + starts[classIndex],
                                starts[classIndex + 1] - starts[classIndex],
                                rows.end() - vectorCount + starts[classIndex]);
            }
        }
        weights_ = Tensor::vector(rows);
        if (!plattSlopes_.empty() && plattSlopes_.size() != pairs_.size())
            fail("prob_a has {} entries, but must have one for each of {} class pairs", plattSlopes_.size(),
                 pairs_.size());
    }

    void operator()(OpContext& context) const {
        const Tensor samples = readSamples(context);
        const Tensor decisions =
            computeLinearScores(vectors_.empty() ? samples : vectors_.evaluateKernel(samples), weights_, offsets_);
        const Tensor scores =
            decisions.shape()[1] == 1 && labels_.size() == 2 ? expandBinaryScores(decisions, false) : decisions;
        if (vectors_.empty()) {
            setClassifierOutputs(context, labels_, scores, scores, transform_);
            return;
        }
        const std::vector<double> values =
            kernels::toDoubles(requireShape(decisions, {-1, std::ssize(pairs_)}, "the decisions"));
        const Index classCount = labels_.size();
        const Shape shape{samples.shape()[0], classCount};
        std::vector<double> votes(shape.getElementCount());
        std::vector<double> probabilities;
        for (Index sample = 0; sample < shape[0]; ++sample) {
            const double* sampleDecisions = &values[sample * pairs_.size()];
            for (std::size_t pairIndex = 0; pairIndex < pairs_.size(); ++pairIndex)
                ++votes[sample * classCount +
                        (sampleDecisions[pairIndex] > 0 ? pairs_[pairIndex].first : pairs_[pairIndex].second)];
            if (!plattSlopes_.empty())
                std::ranges::copy(computeProbabilities(sampleDecisions), std::back_inserter(probabilities));
        }
        setClassifierOutputs(context, labels_, Tensor::of(shape, votes),
                             plattSlopes_.empty() ? scores : Tensor::of(shape, probabilities), transform_);
    }

private:
    std::vector<double> computeProbabilities(const double* decisions) const {
        constexpr double minProbability = 1e-7;
        const Index classCount = labels_.size();
        std::vector<double> pairwise(classCount * classCount);
        for (std::size_t pairIndex = 0; pairIndex < pairs_.size(); ++pairIndex) {
            const auto [first, second] = pairs_[pairIndex];
            pairwise[first * classCount + second] = std::clamp(
                1 / (1 + std::exp(decisions[pairIndex] * plattSlopes_[pairIndex] + plattOffsets_[pairIndex])),
                minProbability, 1 - minProbability);
            pairwise[second * classCount + first] = 1 - pairwise[first * classCount + second];
        }
        return couplePairwiseProbabilities(pairwise, classCount);
    }

    SupportVectors vectors_;
    Tensor labels_;
    Tensor weights_;
    Tensor offsets_;
    /// The Platt scaling parameters of each class pair.
    std::vector<float> plattSlopes_;
    std::vector<float> plattOffsets_;
    PostTransform transform_;
    std::vector<std::pair<Index, Index>> pairs_;
};

}  // namespace

OperatorDefs getMlLinearOperators() {
    return {
        {"ai.onnx.ml.LinearClassifier", 1, 1, Category::Other, AcceptsStrides, prepareLinearClassifier},
        {"ai.onnx.ml.LinearRegressor", 1, 1, Category::Other, AcceptsStrides, prepareLinearRegressor},
        {"ai.onnx.ml.SVMClassifier", 1, 1, Category::Other, AcceptsStrides, prepareClass<SvmClassifier>},
        {"ai.onnx.ml.SVMRegressor", 1, 1, Category::Other, AcceptsStrides, prepareSvmRegressor},
    };
}

}  // namespace opscope::ops
