#include <cmath>

#include "core/export/to_onnx.h"
#include "core/onnx/reader.h"
#include "core/shapes/inference.h"
#include "kernels/elementwise/binary.h"
#include "tests/support/node_case.h"
#include "tests/support/suite.h"
#include "tests/support/wire_format.h"

using namespace opscope;
using namespace opscope::test;

// Tests legacy and nonconforming models that ONNX Runtime accepts, against ONNX Runtime's results.

class OrtCompatibilityTest : public QObject {
    Q_OBJECT

    Random random_{15};
    const Tensor image_ = makeFloats({1, 2, 1, 2}, {1, 2, 3, 6});

private slots:
    void experimentalOperatorsRunAndExport() {
        const auto checkOperator = [&](const char* op, const std::vector<AttributeArgument>& attributes,
                                       const std::vector<float>& expected) {
            return checkNodeCase({op, 7, {image_}, attributes, {makeFloats(image_.shape(), expected)}, {9, 13}});
        };
        const auto mapInputValues = [&](float (*function)(float)) {
            return std::vector{function(1), function(2), function(3), function(6)};
        };
        const std::vector<AttributeArgument> factors{{"alpha", 2.0}, {"beta", -0.5}};
        VERIFY_NO_ERROR(checkOperator("Affine", factors, {1.5, 3.5, 5.5, 11.5}));
        VERIFY_NO_ERROR(checkOperator("Scale", {{"scale", 2.0}}, {2, 4, 6, 12}));
        VERIFY_NO_ERROR(checkOperator(
            "ImageScaler", {{"scale", 2.0}, {"bias", AttributeValue(std::vector<float>{10, 20})}}, {12, 14, 26, 32}));
        VERIFY_NO_ERROR(
            checkOperator("ScaledTanh", factors, mapInputValues([](float x) { return 2 * std::tanh(-x / 2); })));
        VERIFY_NO_ERROR(checkOperator("ParametricSoftplus", factors,
                                      mapInputValues([](float x) { return 2 * std::log(1 + std::exp(-x / 2)); })));
        VERIFY_NO_ERROR(checkOperator("MeanVarianceNormalization", {}, {-1, 1, -1, 1}));
        VERIFY_NO_ERROR(checkOperator("MeanVarianceNormalization", {{"across_channels", 1}, {"normalize_variance", 0}},
                                      {-2, -1, 0, 3}));
    }

    void cropAndDynamicSliceRunAndExport() {
        const Tensor image = random_.makeTensor({1, 2, 6, 7});
        VERIFY_NO_ERROR(checkNodeCase(
            {"Crop", 7, {image}, {{"border", {1, 2, 3, 0}}}, {image.slice(2, 2, 4).slice(3, 1, 3)}, {9, 13}}));
        VERIFY_NO_ERROR(checkNodeCase({"Crop",
                                       9,
                                       {image},
                                       {{"border", {1, 2, 0, 0}}, {"scale", {3, 5}}},
                                       {image.slice(2, 2, 3).slice(3, 1, 5)},
                                       {13}}));
        VERIFY_NO_ERROR(checkNodeCase({"DynamicSlice",
                                       9,
                                       {image, makeIntegers({1}, {1}), makeIntegers({1}, {-2}), makeIntegers({1}, {3})},
                                       {},
                                       {image.slice(3, 1, 4)},
                                       {13}}));
    }

    void everyVersionOfUpsampleExports() {
        const Tensor x = makeFloats({1, 1, 1, 2}, {2, 4});
        const std::vector<float> scales{1, 1, 1, 2};
        for (const std::string mode : {"nearest", "bilinear", "linear"}) {
            const Tensor expected = makeFloats({1, 1, 1, 4}, {2, mode == "nearest" ? 2.F : 3.F, 4, 4});
            const AttributeArgument modeAttribute("mode", mode.c_str());
            VERIFY_NO_ERROR(checkNodeCase({"Upsample",
                                           1,
                                           {x},
                                           {modeAttribute, {"height_scale", 1.0}, {"width_scale", 2.0}},
                                           {expected},
                                           {9, 10, 11, 29}}));
            VERIFY_NO_ERROR(checkNodeCase(
                {"Upsample", 7, {x}, {modeAttribute, {"scales", AttributeValue(scales)}}, {expected}, {9, 10, 13}}));
            VERIFY_NO_ERROR(
                checkNodeCase({"Upsample", 9, {x, Tensor::vector(scales)}, {modeAttribute}, {expected}, {10, 11, 13}}));
        }
    }

    void resizeOfOpset10ExportsWhenOneAxisShrinks() {
        VERIFY_NO_ERROR(checkNodeCase({"Resize",
                                       10,
                                       {makeFloats({1, 5}, {1, 2, 3, 4, 5}), makeFloats({2}, {2, 0.6F})},
                                       {},
                                       {makeFloats({2, 3}, {1, 3, 5, 1, 3, 5})},
                                       {11, 13}}));
    }

    void resizeRoundsAnExactHalfUp() {
        VERIFY_NO_ERROR(forEachSeed(60, [](Random& random) {
            // The scaled size of axis 0 is exactly halfway between two integers.
            const Index height = random.nextInt(1, 60);
            const Index width = 2 * random.nextInt(0, 60) + 1;
            const bool isNotLarger = random.nextBool();
            const auto makeOnes = [](const Shape& shape) { return Tensor::scalar(1.F).broadcastTo(shape); };
            return checkNodeCase(
                {"Resize",
                 18,
                 {makeOnes({height, 2 * height}), {}, {}, makeIntegers({2}, {isNotLarger ? width : 0, width})},
                 {{"keep_aspect_ratio_policy", isNotLarger ? "not_larger" : "not_smaller"}},
                 {makeOnes({(width + 1) / 2, width})}});
        }));
    }

    void alignCornersSpansTheIntegerOutputLength() {
        VERIFY_NO_ERROR(checkNodeCase({"Resize",
                                       19,
                                       {makeFloats({4}, {1, 2, 3, 4}), {}, makeFloats({1}, {0.6F})},
                                       {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}},
                                       {makeFloats({2}, {1, 4})}}));
    }

    void maxUnpoolCountsIndicesInOutputShape() {
        VERIFY_NO_ERROR(compareTensors(
            runOp("MaxUnpool",
                  {makeFloats({1, 1, 2}, {5, 6}), makeIntegers({1, 1, 2}, {4, 0}), makeIntegers({3}, {1, 1, 5})},
                  {{"kernel_shape", {2}}, {"strides", {2}}}),
            makeFloats({1, 1, 5}, {6, 0, 0, 0, 5})));
    }

    void einsumInfersShapesWithEllipsesOfDifferentRanks() {
        const Tensor rows = random_.makeTensor({3, 4});
        VERIFY_NO_ERROR(
            checkNodeCase({"Einsum", 17, {Tensor::scalar(2.F), rows}, {{"equation", "...,...k->...k"}}, {rows * 2}}));
        Builder model;
        const std::vector inputs{model.input("a", float32, {"batch", 1, "rows", 5}),
                                 model.input("b", float32, {7, 5, 3})};
        model.output("y", model("Einsum", inputs, {{"equation", "...aj, ...jB"}}));
        const Model builtModel = model.finish();
        QCOMPARE(toString(inferTypes(builtModel)[getValueId(builtModel, "y")]), "float32[batch,7,3,rows]");
    }

    void aLoopBodyGetsItsCounterAndConditionInTheDeclaredRank() {
        for (const bool isVector : {false, true}) {
            const std::vector<Dimension> declared = isVector ? std::vector<Dimension>{1} : std::vector<Dimension>();
            Builder model;
            const Subgraph body = model.body([&] {
                const Symbol counter = model.input("counter", ElementType::Int64, declared);
                const Symbol condition = model.input("condition", ElementType::Bool, declared);
                for (const Symbol value : {condition, counter, condition}) model.output(model("Identity", {value}));
            });
            // The Loop's condition input differs in rank from the body's condition input.
            const Symbol condition = model.constant<bool>(isVector ? Shape{} : Shape{1}, {true});
            for (const Symbol output : model.node("Loop", {model.integers({2}), condition}, 2, {{"body", body}}))
                model.output(output);
            const PlanPtr plan = buildPlan(model);
            const Shape shape = isVector ? Shape{2, 1} : Shape{2};
            for (const PlanPtr& variant : {plan, std::make_shared<const Plan>(toOnnx(*plan, 13))}) {
                const std::vector<RuntimeValue> outputs = computeOutputs(variant);
                VERIFY_NO_ERROR(compareTensors(outputs[0].tensor(), makeIntegers(shape, {0, 1})));
                VERIFY_NO_ERROR(compareTensors(outputs[1].tensor(), Tensor::of<bool>(shape, {true, true})));
            }
            QCOMPARE(toString(inferTypes(plan->getModel())[getValueId(plan->getModel(), "counter")]),
                     describe(ElementType::Int64, shape.dropFront(1)));
        }
    }

    void wrapPaddingCropsFirstWhenExported() {
        VERIFY_NO_ERROR(checkNodeCase({"Pad",
                                       19,
                                       {makeFloats({4}, {0, 1, 2, 3}), makeIntegers({2}, {-1, 2})},
                                       {{"mode", "wrap"}},
                                       {makeFloats({5}, {1, 2, 3, 1, 2})},
                                       {13}}));
    }

    void exportRejectsANodeWithoutItsRequiredInput() {
        QVERIFY(captureError([&] {
                    exportNodeCase({"Pad", 19, {image_}, {{"mode", "wrap"}}, {image_}}, 13);
                }).starts_with("opset 13 cannot express Pad"));
        QVERIFY(captureError([&] {
                    exportNodeCase({"Crop", 7, {}, {{"border", {0, 0, 0, 1}}}, {image_}}, 13);
                }).starts_with("opset 13 cannot express Crop"));
    }

    void aNodeThatRedefinesAnInitializerPreventsTheRun() {
        using namespace wire;
        const TemporaryDirectory directory;
        const std::string graph = encodeFloatWeight("w", 1, encodeBytes(9, toRawBytes({1}))) +
                                  encodeNode("Abs", {"w"}, "y") + encodeNode("Neg", {"y"}, "w") + encodeOutput("y");
        const Executor executor(
            std::make_shared<const Plan>(readOnnx(directory.writeFile("model.onnx", encodeModel(graph)))), {});
        QCOMPARE(executor.getTrace().failure.value_or(Diagnostic{}).message, "the tensor \"w\" is defined twice");
    }

    void aKnownDomainWithoutAnImportGetsItsNewestOpset() {
        using namespace wire;
        const std::string binarizer = encodeBytes(
            1, encodeBytes(4, "Binarizer") + encodeBytes(7, "ai.onnx.ml") + encodeBytes(1, "w") + encodeBytes(2, "y"));
        const TemporaryDirectory directory;
        const auto path = directory.writeFile(
            "model.onnx", encodeModel(encodeFloatWeight("w", 2, encodeBytes(9, toRawBytes({-3, 3}))) + binarizer +
                                      encodeOutput("y")));
        const PlanPtr plan = std::make_shared<const Plan>(readOnnx(path));
        QCOMPARE(getDiagnosticMessages(*plan),
                 std::vector<std::string>{"the model imports no opset of ai.onnx.ml, so opset 5 is assumed"});
        VERIFY_NO_ERROR(compareTensors(computeOutputs(plan)[0].tensor(), makeFloats({2}, {0, 1})));
    }
};

OPSCOPE_SUITE(OrtCompatibilityTest)
#include "ort_compatibility_test.moc"
