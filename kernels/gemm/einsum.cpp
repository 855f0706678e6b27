#include "kernels/gemm/einsum.h"

#include <map>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

constexpr std::string_view ellipsis = "...";

/// A tensor with one distinct label for each axis.
struct Term {
    Tensor tensor;
    std::string labels;

    Shape getAxes(std::string_view selectedLabels) const {
        Shape axes;
        for (const char label : selectedLabels) axes.append(static_cast<Index>(labels.find(label)));
        return axes;
    }
    Shape getSizes(std::string_view selectedLabels) const { return tensor.shape().gather(getAxes(selectedLabels)); }
};

bool containsLabel(std::string_view labels, char label) {
    return labels.find(label) != std::string_view::npos;
}

std::string filterLabels(std::string labels, std::string_view filter, bool keepsShared) {
    std::erase_if(labels, [&](char label) { return containsLabel(filter, label) != keepsShared; });
    return labels;
}

/// Labels the axes of an ellipsis with the codes ... 3, 2, 1, which are not letters, so that they align from the right.
std::string expandEllipsis(std::string labels, Index ellipsisRank) {
    const std::size_t position = labels.find(ellipsis);
    std::string ellipsisLabels;
    for (Index labelCode = ellipsisRank; labelCode > 0; --labelCode) ellipsisLabels += static_cast<char>(labelCode);
    return position == std::string::npos ? labels : labels.replace(position, ellipsis.size(), ellipsisLabels);
}

/// A repeated label selects the diagonal.
Term makeTerm(const std::string& labels, const Tensor& tensor) {
    Term term;
    Shape sizes;
    Shape strides;
    for (Index axis = 0; axis < tensor.rank(); ++axis) {
        if (!containsLabel(term.labels, labels[axis])) {
            term.labels += labels[axis];
            sizes.append(tensor.shape()[axis]);
            strides.append(0);
        }
        const auto labelIndex = static_cast<Index>(term.labels.find(labels[axis]));
        if (sizes[labelIndex] != tensor.shape()[axis])
            fail("the label \"{}\" is repeated on axes of different sizes in {}", labels[axis], describe(tensor));
        strides[labelIndex] += tensor.strides()[axis];
    }
    term.tensor = tensor.makeView(sizes, strides);
    return term;
}

Term sumOutLabels(const Term& term, std::string_view requiredLabels) {
    const Shape summedAxes = term.getAxes(filterLabels(term.labels, requiredLabels, false));
    if (summedAxes.empty()) return term;
    return {squeeze(reduce(Reduction::Sum, term.tensor, summedAxes), summedAxes),
            filterLabels(term.labels, requiredLabels, true)};
}

Term contractTerms(Term left, Term right, const std::string& requiredLabels) {
    left = sumOutLabels(left, requiredLabels + right.labels);
    right = sumOutLabels(right, requiredLabels + left.labels);
    const std::string sharedLabels = filterLabels(left.labels, right.labels, true);
    const std::string batchLabels = filterLabels(sharedLabels, requiredLabels, true);
    const std::string summedLabels = filterLabels(sharedLabels, requiredLabels, false);
    const std::string rowLabels = filterLabels(left.labels, sharedLabels, false);
    const std::string columnLabels = filterLabels(right.labels, sharedLabels, false);
    const Shape kShape = broadcastShapes(left.getSizes(summedLabels), right.getSizes(summedLabels));
    const auto toMatrices = [&](const Term& term, const std::string& freeLabels) {
        const Tensor ordered = term.tensor.permute(term.getAxes(batchLabels + freeLabels + summedLabels));
        return reshape(
            ordered.broadcastTo(term.getSizes(batchLabels + freeLabels) + kShape),
            term.getSizes(batchLabels) + Shape{term.getSizes(freeLabels).getElementCount(), kShape.getElementCount()});
    };
    const Tensor a = toMatrices(left, rowLabels);
    const Tensor b = transposeMatrices(toMatrices(right, columnLabels));
    const ElementType type = a.type() == ElementType::Int8 ? ElementType::Int16 : a.type();
    const Tensor product = summedLabels.empty() ? a * b : cast(matMul(cast(a, type), cast(b, type)), a.type());
    return {reshape(product, product.shape().takeFront(std::ssize(batchLabels)) + left.getSizes(rowLabels) +
                                 right.getSizes(columnLabels)),
            batchLabels + rowLabels + columnLabels};
}

}  // namespace

EinsumLabels parseEinsumEquation(std::string equation, std::span<const Index> ranks) {
    std::erase(equation, ' ');
    const std::size_t arrowPosition = equation.find("->");
    const std::string inputs = equation.substr(0, arrowPosition);
    if (std::ranges::count(inputs, ',') + 1 != std::ssize(ranks))
        fail("the equation \"{}\" does not have one term for each of {} inputs", equation, ranks.size());
    EinsumLabels labels;
    Index maxEllipsisRank = 0;
    std::map<char, int> useCounts;
    std::string inputLabels;
    for (std::size_t start = 0; labels.inputs.size() < ranks.size(); start = inputs.find(',', start) + 1) {
        const std::string term = inputs.substr(start, inputs.find(',', start) - start);
        const Index rank = ranks[labels.inputs.size()];
        const Index ellipsisRank = containsLabel(term, '.') ? rank - std::ssize(term) + std::ssize(ellipsis) : 0;
        const std::string& termLabels = labels.inputs.emplace_back(expandEllipsis(term, ellipsisRank));
        if (std::ssize(termLabels) != rank || containsLabel(termLabels, '.'))
            fail("the term \"{}\" does not match input {} of rank {}", term, labels.inputs.size() - 1, rank);
        maxEllipsisRank = std::max(maxEllipsisRank, ellipsisRank);
        inputLabels += termLabels;
        for (const char label : term) ++useCounts[label];
    }

    std::string implicitOutput(ellipsis);
    for (const auto& [label, count] : useCounts)
        if (count == 1) implicitOutput += label;
    labels.output = expandEllipsis(
        arrowPosition == std::string::npos ? implicitOutput : equation.substr(arrowPosition + 2), maxEllipsisRank);
    for (const char label : labels.output)
        if (!containsLabel(inputLabels, label) || std::ranges::count(labels.output, label) > 1)
            fail("the output of \"{}\" has a label that is repeated or occurs in no input", equation);
    return labels;
}

Tensor einsum(const std::string& equation, std::span<const Tensor> operands) {
    std::vector<Index> ranks;
    for (const Tensor& operand : operands) ranks.push_back(operand.rank());
    const auto [inputs, output] = parseEinsumEquation(equation, ranks);
    std::vector<Term> terms;
    terms.reserve(operands.size());
    for (std::size_t index = 0; index < operands.size(); ++index)
        terms.push_back(makeTerm(inputs[index], operands[index]));

    Term result = terms.front();
    for (std::size_t termIndex = 1; termIndex < terms.size(); ++termIndex) {
        std::string requiredLabels = output;
        for (std::size_t laterIndex = termIndex + 1; laterIndex < terms.size(); ++laterIndex)
            requiredLabels += terms[laterIndex].labels;
        result = contractTerms(result, terms[termIndex], requiredLabels);
    }
    result = sumOutLabels(result, output);
    return result.tensor.permute(result.getAxes(output));
}

}  // namespace opscope::kernels
