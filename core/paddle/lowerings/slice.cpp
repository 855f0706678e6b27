#include "core/paddle/lowering_context.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::paddle {
namespace {

/// One start, end and step for each of the operator's axes.
struct SliceBounds {
    std::vector<Index> axes;
    std::vector<Index> squeezedAxes;
    Term starts;
    Term ends;
    /// Null if all steps are 1.
    Term steps;
};

SliceBounds readSliceBounds(LoweringContext& context, Term x) {
    SliceBounds bounds;
    for (const Index axis : context.getInts("axes")) bounds.axes.push_back(resolveAxis(axis, x.getRank()));
    for (const Index axis : context.getInts("decrease_axis"))
        bounds.squeezedAxes.push_back(resolveAxis(axis, x.getRank()));
    std::ranges::sort(bounds.squeezedAxes);
    const Index count = std::ssize(bounds.axes);
    const auto readList = [&](std::string_view name) {
        return count == 0 ? context.getListTerm(name) : reshape(context.getListTerm(name), {count});
    };
    bounds.starts = readList("starts");
    bounds.ends = readList("ends");
    const Term stepList = context.getListTerm("steps");
    const auto constantSteps = stepList.getConstantInts();
    if (!constantSteps || std::ranges::count(*constantSteps, 1) < std::ssize(*constantSteps))
        bounds.steps = readList("steps");
    if (count == 0) return bounds;
    if (bounds.steps && context.getPirVersion() == 0)
        bounds.ends = where((bounds.steps < 0) & equal(bounds.ends, -1), axisStart, bounds.ends);

    // x[i] is stored as the range from i to i + 1, even if i is -1.
    std::vector<Index> isSqueezed;
    isSqueezed.reserve(count);
    for (const Index axis : bounds.axes) isSqueezed.push_back(std::ranges::count(bounds.squeezedAxes, axis));
    if (!bounds.squeezedAxes.empty()) {
        const Term isLast =
            equal(bounds.starts, -1) & equal(bounds.ends, 0) & (context.makeConstant(Tensor::vector(isSqueezed)) > 0);
        bounds.ends = where(isLast, axisEnd, bounds.ends);
    }
    return bounds;
}

Term lowerSlice(LoweringContext& context) {
    const Term x = context.getInput();
    if (x.getInfo().kind == ValueType::Kind::Sequence) return lowerSliceArray(context);
    const SliceBounds bounds = readSliceBounds(context, x);
    if (bounds.axes.empty()) return x;
    return squeeze(
        emit("Slice", {x, bounds.starts, bounds.ends, context.makeConstant(Tensor::vector(bounds.axes)), bounds.steps}),
        bounds.squeezedAxes);
}

/// Returns the index of each sliced element in the flattened `x`.
Term computeFlatIndices(Term x, const SliceBounds& bounds) {
    Term indices = x.emitter->addConstant(Tensor::scalar(Index{0}));
    for (Index axis = 0; axis < x.getRank(); ++axis) {
        Term axisIndices = range(emitDim(x, axis));
        for (Index index = 0; index < std::ssize(bounds.axes); ++index) {
            const auto getEntry = [&](Term list) { return slice(list, 0, index, index + 1); };
            if (bounds.axes[index] == axis)
                axisIndices = slice(axisIndices, 0, getEntry(bounds.starts), getEntry(bounds.ends),
                                    bounds.steps ? Operand(getEntry(bounds.steps)) : 1);
        }
        indices = axis == 0 ? axisIndices : unsqueeze(indices * emitDim(x, axis), {axis}) + axisIndices;
    }
    return indices;
}

Term lowerSetValue(LoweringContext& context) {
    const Term x = context.getInput();
    const SliceBounds bounds = readSliceBounds(context, x);
    const Term values = context.hasInput("values") ? cast(context.getInput("values"), x.getElementType())
                                                   : makeConstantFromAttributes(context, x.getElementType());
    Term indices = computeFlatIndices(x, bounds);
    // `values` broadcasts to the slice as written in Python: without the indexed axes, and with a new axis for each
    // None.
    std::vector<Index> insertedAxes = context.getInts("none_axes");
    for (Index index = 0; index < std::ssize(insertedAxes); ++index) {
        Index& axis = insertedAxes[index];
        const Index squeezedCount =
            std::ranges::count_if(bounds.squeezedAxes, [&](Index squeezedAxis) { return squeezedAxis < axis; });
        axis = checkedAdd(axis, index - squeezedCount, "an axis in none_axes");
    }
    indices = unsqueeze(squeeze(indices, bounds.squeezedAxes), insertedAxes);
    return reshape(scatterElements(flatten(x), flatten(indices), flatten(expand(values, emitShape(indices))), 0),
                   emitShape(x));
}

}  // namespace

LoweringDefs getSliceLowerings() {
    return {
        {"slice strided_slice", "=",
         "x|Input starts|StartsTensor|StartsTensorList ends|EndsTensor|EndsTensorList "
         "steps|StridesTensor|StridesTensorList|strides > out",
         lowerSlice},
        {"set_value", "=",
         "x|Input starts|StartsTensorList ends|EndsTensorList steps|StepsTensorList values|ValueTensor ; "
         "decrease_axis|decrease_axes > out",
         lowerSetValue},
        {"set_value_with_tensor", "", "x values starts ends steps ; decrease_axis|decrease_axes > out", lowerSetValue},
    };
}

}  // namespace opscope::paddle
