#include "kernels/elementwise/fused_kernel.h"

#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scratch.h"
#include "kernels/simd/dispatch.h"

namespace opscope::kernels {
namespace {

using Slot = FusedElementwise::Slot;
using Node = FusedElementwise::Node;
/// An entry is nullopt if the node's input shapes are incompatible.
using NodeShapes = std::vector<std::optional<Shape>>;

// A few blocks of this many floats fit in L1.
constexpr Index blockElements = 2048;

/// Returns the node's axis as a non-negative index, or -1 if it has none or the axis is out of range for `shape`.
Index resolveNodeAxis(const Node& node, const Shape& shape) {
    const Index axis = node.axis.value_or(shape.rank());
    return axis >= -shape.rank() && axis < shape.rank() ? resolveAxis(axis, shape.rank()) : -1;
}

std::optional<Shape> inferNodeShape(const Node& node, const NodeShapes& shapes, const Shape& inputShape) {
    if (node.referenceSlot != FusedElementwise::noSlot) {
        const std::optional<Shape>& referenceShape = shapes[node.referenceSlot];
        if (!referenceShape) return std::nullopt;
        const Index axis = resolveNodeAxis(node, *referenceShape);
        if (axis < 0 || (*referenceShape)[axis] != node.tensor.size()) return std::nullopt;
        return Shape::makeFilled(referenceShape->rank() - axis, 1).withValue(0, node.tensor.size());
    }
    if (!node.isOp()) return node.tensor ? node.tensor.shape() : inputShape;
    Shape shape;
    for (const Slot input : node.inputs) {
        if (input == FusedElementwise::noSlot) break;
        const std::optional<Shape>& operandShape = shapes[input];
        if (!operandShape || !canBroadcast(shape, *operandShape)) return std::nullopt;
        shape = broadcastShapes(shape, *operandShape);
    }
    const Index axis = resolveNodeAxis(node, shape);
    if (node.axis && (axis < 0 || shape != shapes[node.inputs[0]])) return std::nullopt;
    if (node.needsLastAxis && axis != shape.rank() - 1) return std::nullopt;
    return node.isReduction ? shape.withValue(axis, 1) : shape;
}

NodeShapes inferNodeShapes(const FusedElementwise& fusion, const Shape& inputShape) {
    NodeShapes shapes;
    shapes.reserve(fusion.getNodes().size());
    for (const Node& node : fusion.getNodes()) shapes.push_back(inferNodeShape(node, shapes, inputShape));
    return shapes;
}

/// Returns the memory order of the first operand that has `shape` and is not broadcast, with size-1 axes outermost.
Shape chooseResultMemoryOrder(const FusedElementwise& fusion, const Shape& shape) {
    Shape order = Shape::makeAxes(shape.rank());
    const auto match = std::ranges::find_if(fusion.getNodes(), [&](const Node& node) {
        return node.tensor && node.tensor.shape() == shape && !node.tensor.strides().contains(0);
    });
    if (match != fusion.getNodes().end()) order = match->tensor.getMemoryOrder();
    Shape unitAxes;
    Shape nonUnitAxes;
    for (const Index axis : order) (shape[axis] == 1 ? unitAxes : nonUnitAxes).append(axis);
    return unitAxes + nonUnitAxes;
}

}  // namespace

/// Compiles the nodes that one output candidate depends on into the steps of a FusedKernel.
class FusedKernel::Compiler {
public:
    Compiler(const FusedElementwise& fusion, Slot outputSlot, const NodeShapes& shapes, const Shape& shape,
             const Shape& order)
        : nodes_(fusion.getNodes()),
          outputSlot_(outputSlot),
          shapes_(shapes),
          shape_(shape),
          order_(order),
          uses_(outputSlot + 1) {}

    bool analyze(RowCoverage rowCoverage) {
        if (!nodes_[outputSlot_].isOp() || nodes_[outputSlot_].type == ElementType::Bool || shape_.empty())
            return false;
        uses_[outputSlot_].consumerCount = 1;
        for (Slot slot = outputSlot_; slot >= 0; --slot) {
            const Node& node = nodes_[slot];
            if (uses_[slot].consumerCount == 0 || !node.isOp() || isHoistedCast(slot)) continue;
            // An op with fewer elements than the result would be recomputed many times.
            if (isBroadcast(slot) && shapes_[slot] != shape_.withValue(order_.back(), 1)) return false;
            if (node.axis && (rowCoverage == RowCoverage::Partial || !hasFullRows(node))) return false;
            needsFullRows_ = needsFullRows_ || node.axis || isBroadcast(slot);
            for (const Slot input : node.inputs)
                if (input != FusedElementwise::noSlot) ++uses_[input].consumerCount;
        }
        return true;
    }

    void emitSteps(FusedKernel& fusedKernel, bool keepsColumns) {
        for (Slot slot = 0; slot <= outputSlot_; ++slot) {
            const Node& node = nodes_[slot];
            if (uses_[slot].consumerCount == 0) continue;
            if (node.tensor || (node.isOp() && isHoistedCast(slot)))
                addOperand(fusedKernel, slot);
            else if (node.isOp())
                addStep(fusedKernel, slot);
        }
        fusedKernel.resultType_ = nodes_[outputSlot_].type;
        fusedKernel.needsFullRows_ = needsFullRows_;
        fusedKernel.layOutOperands(shape_, order_, keepsColumns || needsFullRows_);
    }

private:
    struct NodeUse {
        /// The number of consumers that have not been emitted yet.
        int consumerCount = 0;
        Location location;
    };

    bool isBroadcast(Slot slot) const { return shapes_[slot] != shape_; }

    /// Returns whether `slot` casts a broadcast operand, such as a zero point. Such a cast runs once, in advance.
    bool isHoistedCast(Slot slot) const {
        const Node& input = nodes_[nodes_[slot].inputs[0]];
        return input.tensor && input.type != ElementType::Float32 && isBroadcast(slot);
    }

    bool hasFullRows(const Node& node) const {
        const Tensor& operand = nodes_[node.inputs[0]].tensor;
        return !isBroadcast(node.inputs[0]) && resolveNodeAxis(node, shape_) == order_.back() &&
               !(operand && operand.strides()[order_.back()] == 0);
    }

    void addOperand(FusedKernel& fusedKernel, Slot slot) {
        const Node& node = nodes_[slot];
        const Tensor tensor = node.tensor ? node.tensor : cast(nodes_[node.inputs[0]].tensor, ElementType::Float32);
        const Shape shape = shapes_[slot].value_or(tensor.shape());
        uses_[slot].location = {Location::Kind::Operand, static_cast<int>(fusedKernel.operands_.size())};
        fusedKernel.operands_.push_back(tensor.shape() == shape ? tensor : reshape(tensor, shape));
    }

    void addStep(FusedKernel& fusedKernel, Slot slot) {
        const Node& node = nodes_[slot];
        std::array inputs = node.inputs;
        const bool isCommutative = node.stage && node.stage->isBinary &&
                                   (node.stage->binary == simd::Binary::Add || node.stage->binary == simd::Binary::Mul);
        if (isCommutative && inputs[1] == lastSlot_) std::swap(inputs[0], inputs[1]);
        const bool continuesPipeline = !node.loop && inputs[0] == lastSlot_ && uses_[lastSlot_].consumerCount == 1 &&
                                       !fusedKernel.steps_.back().loop && isBroadcast(lastSlot_) == isBroadcast(slot) &&
                                       fusedKernel.steps_.back().inputCount < fusedKernel.steps_.back().inputs.size();
        if (!continuesPipeline) {
            const Node& firstInput = nodes_[inputs[0]];
            const std::optional<simd::PipelineType> loadType =
                firstInput.isOp() ? std::nullopt : FusedElementwise::toPipelineType(firstInput.type);
            fusedKernel.steps_.push_back({.loop = node.loop ? &node.loop : nullptr,
                                          .inputs = {uses_[inputs[0]].location},
                                          .inputCount = 1,
                                          .inputType = loadType.value_or(simd::PipelineType::Float),
                                          .isRowScalar = isBroadcast(slot) && !node.isReduction});
        }
        Step& step = fusedKernel.steps_.back();
        if (node.stage) step.stages[step.inputCount - 1] = &*node.stage;
        if (!node.loop && node.stage && !node.stage->isBinary) ++step.inputCount;
        for (std::size_t index = 0; index < inputs.size() && inputs[index] != FusedElementwise::noSlot; ++index) {
            NodeUse& use = uses_[inputs[index]];
            if (index > 0) step.inputs[step.inputCount++] = use.location;
            if (--use.consumerCount == 0 && use.location.kind == Location::Kind::Scratch)
                freeScratch_.push_back(use.location.index);
        }
        step.output = uses_[slot].location = allocateLocation(fusedKernel, slot);
        step.storesBytes = node.type == ElementType::UInt8 || node.type == ElementType::Int8;
        lastSlot_ = slot;
    }

    Location allocateLocation(FusedKernel& fusedKernel, Slot slot) {
        if (slot == outputSlot_) return {Location::Kind::Result};
        if (isBroadcast(slot)) return {Location::Kind::RowScalarScratch, fusedKernel.scratchCount_++};
        if (freeScratch_.empty()) return {Location::Kind::Scratch, fusedKernel.scratchCount_++};
        const Location reused{Location::Kind::Scratch, freeScratch_.back()};
        freeScratch_.pop_back();
        return reused;
    }

    const std::vector<Node>& nodes_;
    Slot outputSlot_;
    const NodeShapes& shapes_;
    const Shape& shape_;
    const Shape& order_;
    std::vector<NodeUse> uses_;
    std::vector<int> freeScratch_;
    Slot lastSlot_ = FusedElementwise::noSlot;
    bool needsFullRows_ = false;
};

FusedKernel::FusedKernel(FusedElementwise* fusion, const Shape& shape, const Shape& memoryOrder,
                         RowCoverage rowCoverage) {
    if (!fusion || fusion->outputCandidates.empty() || shape.getElementCount() == 0) return;
    const NodeShapes shapes = inferNodeShapes(*fusion, shape);
    for (std::size_t candidateIndex = fusion->outputCandidates.size(); candidateIndex-- > 0;) {
        const Slot slot = fusion->outputCandidates[candidateIndex].slot;
        // A float32 input is processed in place, so the output must be float32 too.
        if (slot == FusedElementwise::noSlot || shapes[slot] != shape ||
            (fusion->getNodes()[0].type == ElementType::Float32 &&
             fusion->getNodes()[slot].type != ElementType::Float32))
            continue;
        Compiler compiler(*fusion, slot, shapes, shape, memoryOrder);
        if (!compiler.analyze(rowCoverage)) continue;
        compiler.emitSteps(*this, true);
        fusion->selectedCandidate = candidateIndex;
        return;
    }
}

void FusedKernel::layOutOperands(const Shape& shape, const Shape& order, bool keepsColumns) {
    strides_.reserve(operands_.size());
    for (Tensor& operand : operands_) {
        operand = broadcastRowContiguous(operand, shape, order, order.back());
        strides_.push_back(operand.strides());
    }
    sizes_ = mergeAxes(shape, order, strides_, keepsColumns);
    // The column stride is arbitrary if there is only one column, so normalize it.
    for (Shape& strides : strides_)
        if (sizes_.back() == 1) strides[strides.rank() - 1] = strides[strides.rank() - 2] == 0 ? 0 : 1;
}

void FusedKernel::apply(simd::Operand source, simd::Operand target, Index firstRow, Index rowCount, Index firstColumn,
                        Index columnCount) const {
    if (steps_.empty()) return;
    const Index rowsPerPlane = sizes_[sizes_.rank() - 2];
    // A single step has no intermediate results and needs no blocking.
    const Index blockRows =
        steps_.size() == 1 ? rowCount
                           : roundUp(ceilDiv(blockElements, columnCount), columnCount <= blockElements / 2 ? 8 : 1);
    const Index targetElementBytes = steps_.back().storesBytes ? 1 : sizeof(float);
    for (Index row = firstRow; row < firstRow + rowCount;) {
        const Index count = std::min({blockRows, firstRow + rowCount - row, rowsPerPlane - row % rowsPerPlane});
        applyBlock(source, target, row, count, firstColumn, columnCount);
        source.data = static_cast<float*>(source.data) + count * source.rowStride;
        target.data = static_cast<std::byte*>(target.data) + count * target.rowStride * targetElementBytes;
        row += count;
    }
}

void FusedKernel::applyBlock(const simd::Operand& source, const simd::Operand& target, Index row, Index rowCount,
                             Index column, Index columnCount) const {
    thread_local ScratchBuffer scratch;
    const Index scratchStride = ScratchBuffer::alignToCacheLine(rowCount * columnCount);
    float* const scratchData = steps_.size() == 1 ? nullptr : scratch.getFloats(scratchCount_ * scratchStride);
    const Index rowAxis = sizes_.rank() - 2;
    const auto resolveOperand = [&](Location location, bool isBytes = false) -> simd::Operand {
        if (location.kind == Location::Kind::Input) return source;
        if (location.kind == Location::Kind::Result) return target;
        if (location.kind == Location::Kind::Scratch)
            return {scratchData + location.index * scratchStride, columnCount, 1};
        if (location.kind == Location::Kind::RowScalarScratch)
            return {scratchData + location.index * scratchStride, 1, 0};
        const Shape& strides = strides_[location.index];
        const Index rowStart =
            rowAxis == 0 ? row * strides[0] : computeOffset(sizes_.takeFront(rowAxis + 1), strides, row);
        const Index elementBytes = isBytes ? 1 : sizeof(float);
        return {operands_[location.index].data() + (rowStart + column * strides.back()) * elementBytes,
                strides[rowAxis], strides.back()};
    };
    for (const Step& step : steps_) {
        if (step.loop) {
            simd::Block block{.output = resolveOperand(step.output),
                              .rowCount = rowCount,
                              .columnCount = step.isRowScalar ? 1 : columnCount};
            for (std::size_t index = 0; index < step.inputCount; ++index)
                block.inputs[index] = resolveOperand(step.inputs[index]);
            (*step.loop)(block);
            continue;
        }
        thread_local std::array<simd::Stage, std::tuple_size_v<decltype(step.stages)>> stages;
        for (std::size_t index = 1; index < step.inputCount; ++index) {
            stages[index - 1] = *step.stages[index - 1];
            if (stages[index - 1].isBinary) stages[index - 1].operand = resolveOperand(step.inputs[index]);
        }
        const bool loadsBytes =
            step.inputType == simd::PipelineType::UInt8 || step.inputType == simd::PipelineType::Int8;
        simd::getActiveKernels().runPipeline({resolveOperand(step.inputs[0], loadsBytes), step.inputType,
                                              std::span(stages).first(step.inputCount - 1), resolveOperand(step.output),
                                              step.storesBytes, rowCount, step.isRowScalar ? 1 : columnCount});
    }
}

Tensor FusedKernel::run(FusedElementwise& fusion) {
    if (fusion.outputCandidates.empty()) return {};
    const NodeShapes shapes = inferNodeShapes(fusion, {});
    for (std::size_t candidateIndex = fusion.outputCandidates.size(); candidateIndex-- > 0;) {
        const FusedElementwise::OutputCandidate& candidate = fusion.outputCandidates[candidateIndex];
        if (candidate.slot == FusedElementwise::noSlot) continue;
        const Shape shape = shapes[candidate.slot].value_or(Shape{0});
        if (shape.getElementCount() == 0) continue;
        const Shape order = chooseResultMemoryOrder(fusion, shape);
        Compiler compiler(fusion, candidate.slot, shapes, shape, order);
        if (!compiler.analyze(RowCoverage::Full)) continue;
        FusedKernel fusedKernel;
        compiler.emitSteps(fusedKernel, false);
        fusion.selectedCandidate = candidateIndex;

        const ElementType type = fusion.getNodes()[candidate.slot].type;
        const bool reusesBuffer = candidate.reusableBuffer && candidate.reusableBuffer.type() == type &&
                                  candidate.reusableBuffer.shape() == shape &&
                                  candidate.reusableBuffer.permute(order).isContiguous();
        Tensor result = reusesBuffer ? candidate.reusableBuffer : Tensor(type, shape, order);
        const Index columnCount = fusedKernel.sizes_.back();
        const Index rowCount = result.size() / columnCount;
        const Index columnsPerTask =
            fusedKernel.needsFullRows_ ? columnCount : std::min(columnCount, 2 * blockElements);
        const Index rowsPerTask =
            columnsPerTask > blockElements / 2 ? 1 : roundUp(2 * blockElements / columnsPerTask, 8);
        const Index elementBytes = getByteWidth(type);
        const Index columnTaskCount = ceilDiv(columnCount, columnsPerTask);
        parallelFor(ceilDiv(rowCount, rowsPerTask) * columnTaskCount,
                    rowsPerTask * columnsPerTask * std::ssize(fusedKernel.steps_), [&](Index begin, Index end) {
                        for (Index task = begin; task < end; ++task) {
                            const Index row = task / columnTaskCount * rowsPerTask;
                            const Index column = task % columnTaskCount * columnsPerTask;
                            fusedKernel.apply(
                                {}, {result.data() + (row * columnCount + column) * elementBytes, columnCount}, row,
                                std::min(rowsPerTask, rowCount - row), column,
                                std::min(columnsPerTask, columnCount - column));
                        }
                    });
        return result;
    }
    return {};
}

Tensor FusedKernel::run(FusedElementwise& fusion, Slot outputSlot) {
    fusion.outputCandidates = {{outputSlot}};
    return run(fusion);
}

}  // namespace opscope::kernels
