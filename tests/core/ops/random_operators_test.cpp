#include <cmath>
#include <numbers>

#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

constexpr Index sampleCount = 40'000;
// The critical Kolmogorov-Smirnov distance for `sampleCount` samples at a significance level of 0.001.
const double maxKsDistance = 1.95 / std::sqrt(sampleCount);

double computeKsDistance(const Tensor& sample, const std::function<double(double)>& cdf) {
    std::vector<double> values = getElements(sample);
    std::ranges::sort(values);
    double distance = 0;
    for (std::size_t index = 0; index < values.size(); ++index)
        if (index + 1 == values.size() || values[index + 1] != values[index])
            distance = std::max(distance, std::abs(cdf(values[index]) - static_cast<double>(index + 1) /
                                                                            static_cast<double>(values.size())));
    return distance;
}

}  // namespace

class RandomOperatorsTest : public QObject {
    Q_OBJECT

    const Tensor likeInput_ = Tensor::scalar(0.3F).broadcastTo({sampleCount});

private slots:
    void uniformAndNormalFollowTheirDistributions() {
        const auto computeUniformCdf = [](double x) { return (x + 2) / 5; };
        const auto computeNormalCdf = [](double x) { return std::erfc((4 - x) / 3 / std::numbers::sqrt2) / 2; };
        QCOMPARE_LT(
            computeKsDistance(runOp("RandomUniform", {}, {{"low", -2.0}, {"high", 3.0}, {"shape", {sampleCount}}}),
                              computeUniformCdf),
            maxKsDistance);
        QCOMPARE_LT(computeKsDistance(runOp("RandomUniformLike", {likeInput_}, {{"low", -2.0}, {"high", 3.0}}),
                                      computeUniformCdf),
                    maxKsDistance);
        QCOMPARE_LT(
            computeKsDistance(runOp("RandomNormal", {}, {{"mean", 4.0}, {"scale", 3.0}, {"shape", {sampleCount}}}),
                              computeNormalCdf),
            maxKsDistance);
        QCOMPARE_LT(computeKsDistance(runOp("RandomNormalLike", {likeInput_}, {{"mean", 4.0}, {"scale", 3.0}}),
                                      computeNormalCdf),
                    maxKsDistance);
    }

    void discreteSamplesFollowTheirProbabilities() {
        QCOMPARE_LT(computeKsDistance(runOp("Bernoulli", {likeInput_}), [](double x) { return x == 0 ? 0.7 : 1; }),
                    maxKsDistance);
        const Tensor dropped = runOp("Dropout", {likeInput_, Tensor::scalar(0.25F), Tensor::scalar(true)});
        QCOMPARE_LT(computeKsDistance(dropped, [](double x) { return x == 0 ? 0.25 : 1; }), maxKsDistance);
        QCOMPARE(static_cast<float>(std::ranges::max(getElements(dropped))), 0.4F);
        const Tensor classes = runOp("Multinomial", {makeFloats({1, 4}, {0, -INFINITY, std::log(3.F), std::log(6.F)})},
                                     {{"sample_size", sampleCount}});
        QCOMPARE_LT(
            computeKsDistance(classes, [](double x) { return std::array{0.1, -1.0, 0.4, 1.0}[static_cast<int>(x)]; }),
            maxKsDistance);
    }

    /// The expected values come from numpy.random.RandomState(0).
    void seededValuesMatchNumPy() {
        VERIFY_NO_ERROR(compareTensors(runOp("RandomUniform", {}, {{"seed", 0.0}, {"shape", {3}}}),
                                       makeFloats({3}, {0.5488135F, 0.7151893663724195F, 0.60276338F})));
        VERIFY_NO_ERROR(compareTensors(runOp("RandomNormal", {}, {{"seed", 0.0}, {"shape", {3}}}),
                                       makeFloats({3}, {1.76405235F, 0.40015721F, 0.9787379841057392F})));
        const Tensor mask = runNode("Dropout", {makeFloats({3}, {1, 1, 1}), Tensor::scalar(0.6F), Tensor::scalar(true)},
                                    2, {{"seed", 0}})[1]
                                .tensor();
        QCOMPARE(getElements(mask), (std::vector<double>{0, 1, 1}));
    }

    void runsAreDeterministicButNodesAndIterationsDiffer() {
        Builder model;
        const Subgraph body = model.body([&] {
            model.input("i");
            model.output(model.input("goes_on"));
            model.output(model("RandomUniform", {}, {{"seed", 5.0}, {"shape", {1}}}));
        });
        model.output("looped", model("Loop", {model.constant(Index{2})}, {{"body", body}}));
        for (const char* name : {"first", "second"}) model.output(name, model("RandomUniform", {}, {{"shape", {1}}}));
        const PlanPtr plan = buildPlan(model);
        const auto getSamples = [&](std::uint64_t seed, const char* name) {
            return getElements(runPlan(plan, {}, {.seed = seed}).getValue(getValueId(plan->getModel(), name)).tensor());
        };
        QCOMPARE(getSamples(1, "first"), getSamples(1, "first"));
        QCOMPARE_NE(getSamples(1, "first"), getSamples(2, "first"));
        QCOMPARE_NE(getSamples(1, "first"), getSamples(1, "second"));
        QCOMPARE(getSamples(1, "looped"), getSamples(2, "looped"));
        QCOMPARE_NE(getSamples(1, "looped")[0], getSamples(1, "looped")[1]);
    }
};

OPSCOPE_SUITE(RandomOperatorsTest)
#include "random_operators_test.moc"
