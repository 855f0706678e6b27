#include "kernels/conv/pooling.h"

#include "core/ops/conv_matmul_common.h"
#include "core/ops/registry.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/unary.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"

namespace opscope::ops {
namespace {

kernels::WindowOptions readPoolOptions(Attributes& attributes) {
    attributes.require<std::vector<Index>>("kernel_shape");
    kernels::WindowOptions options = readWindowOptions(attributes);
    options.isCeilMode = attributes.getBool("ceil_mode");
    return options;
}

OpKernel prepareMaxPool(Attributes& attributes) {
    const kernels::WindowOptions options = readPoolOptions(attributes);
    const bool isColumnMajor = attributes.getBool("storage_order");
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        context.setOutput(0, kernels::maxPool(x, options));
        if (context.hasOutput(1)) context.setOutput(1, kernels::computeMaxPoolIndices(x, options, isColumnMajor));
    };
}

OpKernel prepareAveragePool(Attributes& attributes) {
    const kernels::WindowOptions options = readPoolOptions(attributes);
    const bool countsPadding = attributes.getBool("count_include_pad");
    return [=](OpContext& context) { return kernels::averagePool(context.getInput(0), options, countsPadding); };
}

Shape getSpatialAxes(const Tensor& x) {
    kernels::requireChannelAxis(x);
    return Shape::makeAxes(x.rank()).dropFront(2);
}

Tensor computeGlobalAveragePool(OpContext& context) {
    const Tensor x = context.getInput(0);
    return kernels::mean(x, getSpatialAxes(x));
}

Tensor computeGlobalMaxPool(OpContext& context) {
    const Tensor x = context.getInput(0);
    return kernels::reduce(kernels::Reduction::Max, x, getSpatialAxes(x));
}

/// Returns a kernel that computes the p-norm, using `sumFunction` to sum the powers.
OpKernel makeLpNormKernel(Attributes& attributes, std::function<Tensor(const Tensor&)> sumFunction) {
    const double order =
        attributes.getOpset() < 2 ? attributes.getFloat("p", 2) : static_cast<double>(attributes.getInt("p", 2));
    return [order, sum = std::move(sumFunction)](OpContext& context) {
        const Tensor powers =
            kernels::power(kernels::unary(kernels::Unary::Abs, context.getInput(0)), Tensor::scalar(order));
        return kernels::power(sum(powers), Tensor::scalar(1 / order));
    };
}

OpKernel prepareLpPool(Attributes& attributes) {
    return makeLpNormKernel(
        attributes, [options = readPoolOptions(attributes)](const Tensor& x) { return kernels::sumPool(x, options); });
}

OpKernel prepareGlobalLpPool(Attributes& attributes) {
    return makeLpNormKernel(
        attributes, [](const Tensor& x) { return kernels::reduce(kernels::Reduction::Sum, x, getSpatialAxes(x)); });
}

}  // namespace

OperatorDefs getPoolingOperators() {
    return {
        {"AveragePool", 1, 1, Category::Pooling, Arithmetic, prepareAveragePool},
        {"GlobalAveragePool", 1, 1, Category::Pooling, Arithmetic, prepareFunction<computeGlobalAveragePool>},
        {"GlobalLpPool", 1, 1, Category::Pooling, Arithmetic, prepareGlobalLpPool},
        {"GlobalMaxPool", 1, 1, Category::Pooling, Arithmetic, prepareFunction<computeGlobalMaxPool>},
        {"LpPool", 1, 1, Category::Pooling, Arithmetic, prepareLpPool},
        {"MaxPool", 1, 1, Category::Pooling, Arithmetic, prepareMaxPool},
    };
}

}  // namespace opscope::ops
