#include "kernels/reduce/reduction.h"

#include "core/ops/ints_argument.h"
#include "core/ops/registry.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"

namespace opscope::ops {
namespace {

using kernels::Reduction;
using kernels::Unary;
using Reducer = Tensor (*)(const Tensor&, const Shape&);

template <Reduction Kind>
Tensor reduceAxes(const Tensor& x, const Shape& axes) {
    return kernels::reduce(Kind, x, axes);
}

template <Unary Transform>
Tensor sumTransformed(const Tensor& x, const Shape& axes) {
    return kernels::reduce(Reduction::Sum, kernels::unary(Transform, x), axes);
}

template <Unary Function, Reducer Inner>
Tensor transformReduced(const Tensor& x, const Shape& axes) {
    return kernels::unary(Function, Inner(x, axes));
}

/// `fusedReduction` is the equivalent reduction in a FusedElementwise, if the operator can be fused.
OpKernel makeReduceKernel(Attributes& attributes, Reducer reducer, int axesInputSinceOpset,
                          std::optional<Reduction> fusedReduction = {}) {
    const IntsArgument axesArgument(attributes, "axes", axesInputSinceOpset, 1);
    const bool keepsDims = attributes.getBool("keepdims", true);
    const bool isNoopWithEmptyAxes = attributes.getBool("noop_with_empty_axes");
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        const std::vector<Index> axes = axesArgument.read(fusion.getTensor(inputs[1]));
        return axes.size() == 1 ? fusion.reduce(*fusedReduction, inputs[0], axes[0], reducer == kernels::mean)
                                : FusedElementwise::noSlot;
    };
    const auto run = [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        Shape axes = resolveAxes(axesArgument.read(context), x.rank());
        if (axes.empty() && !isNoopWithEmptyAxes) axes = Shape::makeAxes(x.rank());
        const Tensor result = reducer(x, axes);
        return keepsDims ? result : kernels::squeeze(result, axes);
    };
    return {run, fusedReduction && keepsDims ? appendToFusion : FusionAppender()};
}

template <Reduction Kind, int AxesInputSinceOpset = 18>
OpKernel prepareReduce(Attributes& attributes) {
    return makeReduceKernel(attributes, reduceAxes<Kind>, AxesInputSinceOpset, Kind);
}

OpKernel prepareReduceMean(Attributes& attributes) {
    return makeReduceKernel(attributes, kernels::mean, 18, Reduction::Sum);
}

template <Reducer Function>
OpKernel prepareCompositeReduce(Attributes& attributes) {
    return makeReduceKernel(attributes, Function, 18);
}

template <bool IsMax>
OpKernel prepareArgMinMax(Attributes& attributes) {
    const Index axisAttribute = attributes.getInt("axis", 0);
    const bool keepsDims = attributes.getBool("keepdims", true);
    const bool selectsLastIndex = attributes.getBool("select_last_index");
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Index axis = resolveAxis(axisAttribute, x.rank());
        const Tensor indices = kernels::argMinMax(x, axis, IsMax, selectsLastIndex);
        return keepsDims ? indices : kernels::squeeze(indices, Shape{axis});
    };
}

template <Reduction Kind>
OpKernel prepareCumulative(Attributes& attributes) {
    return [isExclusive = attributes.getBool("exclusive"),
            isReversed = attributes.getBool("reverse")](OpContext& context) {
        const Tensor x = context.getInput(0);
        return kernels::accumulate(Kind, x, resolveAxis(context.getInt(1), x.rank()), isExclusive, isReversed);
    };
}

OpKernel prepareLogCumSumExp(Attributes& attributes) {
    return [axis = attributes.getInt("axis", 0)](OpContext& context) {
        const Tensor x = context.getInput(0);
        return kernels::accumulateLogSumExp(x, resolveAxis(axis, x.rank()));
    };
}

}  // namespace

OperatorDefs getReductionOperators() {
    return {
        {"ArgMax", 1, 1, Category::Reduction, Arithmetic | IsSaturating, prepareArgMinMax<true>},
        {"ArgMin", 1, 1, Category::Reduction, Arithmetic | IsSaturating, prepareArgMinMax<false>},
        {"CumProd", 26, 2, Category::Reduction, Arithmetic, prepareCumulative<Reduction::Product>},
        {"CumSum", 11, 2, Category::Reduction, Arithmetic, prepareCumulative<Reduction::Sum>},
        {"LogCumSumExp", 29, 1, Category::Reduction, Arithmetic, prepareLogCumSumExp},
        {"ReduceL1", 1, 2, Category::Reduction, Arithmetic, prepareCompositeReduce<sumTransformed<Unary::Abs>>},
        {"ReduceL2", 1, 2, Category::Reduction, Arithmetic,
         prepareCompositeReduce<transformReduced<Unary::Sqrt, sumTransformed<Unary::Square>>>},
        {"ReduceLogSum", 1, 2, Category::Reduction, Arithmetic,
         prepareCompositeReduce<transformReduced<Unary::Log, reduceAxes<Reduction::Sum>>>},
        {"ReduceLogSumExp", 1, 2, Category::Reduction, Arithmetic, prepareCompositeReduce<kernels::logSumExp>},
        {"ReduceMax", 1, 2, Category::Reduction, Arithmetic, prepareReduce<Reduction::Max>},
        {"ReduceMean", 1, 2, Category::Reduction, Arithmetic, prepareReduceMean},
        {"ReduceMin", 1, 2, Category::Reduction, Arithmetic, prepareReduce<Reduction::Min>},
        {"ReduceProd", 1, 2, Category::Reduction, Arithmetic, prepareReduce<Reduction::Product>},
        {"ReduceSum", 1, 2, Category::Reduction, Arithmetic, prepareReduce<Reduction::Sum, 13>},
        {"ReduceSumSquare", 1, 2, Category::Reduction, Arithmetic,
         prepareCompositeReduce<sumTransformed<Unary::Square>>},
    };
}

}  // namespace opscope::ops
