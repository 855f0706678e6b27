#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/pad.h"

namespace opscope::ops {
namespace {

/// The kernel is a no-op: the output value already has a weight, which is loaded on demand.
OpKernel prepareConstant(Attributes& attributes) {
    for (const char* name : {"value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints",
                             "value_string", "value_strings"})
        attributes.ignore(name);
    const std::vector<ValueId>& outputs = attributes.getNode().outputs;
    if (outputs.size() != 1 || outputs[0] == noId || !attributes.getModel().values[outputs[0]].weight)
        fail("expected one output and one value attribute, but the node has {} outputs and {} attributes",
             outputs.size(), attributes.getNode().attributes.size());
    return [](OpContext& /*context*/) {};
}

OpKernel prepareConstantOfShape(Attributes& attributes) {
    const std::optional<WeightPtr> valueAttribute = attributes.find<WeightPtr>("value");
    const Tensor value = valueAttribute ? (*valueAttribute)->getTensor() : Tensor::scalar(0.F);
    if (value.size() != 1) fail("the attribute \"value\" is {}, but must have exactly one element", describe(value));
    return [fillValue = kernels::reshape(value, {})](OpContext& context) {
        return kernels::makeCopy(fillValue, Shape(context.getInts(0)));
    };
}

OpKernel prepareRange(Attributes& attributes) {
    attributes.ignore("stash_type");
    return [](OpContext& context) {
        return kernels::range(context.getInput(0), context.getInput(1), context.getInput(2));
    };
}

OpKernel prepareEyeLike(Attributes& attributes) {
    const ElementType type = attributes.getElementType("dtype", ElementType::Undefined);
    const Index diagonal = attributes.getInt("k", 0);
    return [=](OpContext& context) {
        const Tensor input = requireRank(context.getInput(0), 2, "the input");
        const Tensor diagonalOffsets =
            kernels::makeAxisIndices(input.shape(), 1) - kernels::makeAxisIndices(input.shape(), 0);
        return kernels::cast(kernels::compare(kernels::Comparison::Equal, diagonalOffsets, Tensor::scalar(diagonal)),
                             type == ElementType::Undefined ? input.type() : type);
    };
}

OpKernel prepareTrilu(Attributes& attributes) {
    const bool isUpper = attributes.getBool("upper", true);
    return [=](OpContext& context) {
        return kernels::trilu(context.getInput(0), context.hasInput(1) ? context.getInt(1) : 0, isUpper);
    };
}

OpKernel prepareOneHot(Attributes& attributes) {
    const Index axisAttribute = attributes.getInt("axis", -1);
    const bool allowsNegativeIndices = attributes.getOpset() >= 11;
    return [=](OpContext& context) {
        const Tensor depth = kernels::reshape(kernels::cast(context.getInput(1), ElementType::Int64), {});
        const Tensor values = kernels::reshape(context.getInput(2), {2});
        Tensor indices =
            kernels::unsqueeze(kernels::cast(context.getInput(0), ElementType::Int64), Shape{axisAttribute});
        if (allowsNegativeIndices)
            indices = kernels::where(kernels::compare(kernels::Comparison::Less, indices, Tensor::scalar(Index{0})),
                                     indices + depth, indices);
        const Index axis = resolveAxis(axisAttribute, indices.rank());
        const Tensor classIndices =
            kernels::makeAxisIndices(indices.shape().withValue(axis, *depth.data<Index>()), axis);
        return kernels::where(kernels::compare(kernels::Comparison::Equal, indices, classIndices),
                              kernels::selectIndex(values, 0, 1), kernels::selectIndex(values, 0, 0));
    };
}

}  // namespace

OperatorDefs getConstantOperators() {
    return {
        {"Constant", 1, 0, Category::Constant, NoTraits, prepareConstant},
        {"ConstantOfShape", 9, 1, Category::Constant, NoTraits, prepareConstantOfShape},
        {"EyeLike", 9, 1, Category::Constant, AcceptsStrides, prepareEyeLike},
        {"OneHot", 9, 3, Category::Other, AcceptsStrides, prepareOneHot},
        {"Range", 11, 3, Category::Constant, ComputesInFloat32, prepareRange},
        {"Trilu", 14, 2, Category::Other, AcceptsStrides, prepareTrilu},
    };
}

}  // namespace opscope::ops
