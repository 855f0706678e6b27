#include "core/ops/microsoft/common.h"
#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/quantize/block_dequantization.h"

namespace opscope::ops {
namespace {

/// Gathers first and dequantizes only the gathered slices.
class GatherBlockQuantized {
public:
    explicit GatherBlockQuantized(Attributes& attributes)
        : gatherAxis_(attributes.getInt("gather_axis", 0)),
          quantizeAxis_(attributes.getInt("quantize_axis", 1)),
          blockSize_(attributes.getInt("block_size", 128)),
          bitWidth_(attributes.getInt("bits", 4)) {
        if (blockSize_ < 0) fail("block_size is {}, but must not be negative", blockSize_);
    }

    Tensor operator()(OpContext& context) const {
        const Layout layout = resolveLayout(context);
        const Tensor indices = context.getInput(1);
        const Index axisSize = layout.shape[layout.gatherAxis];
        std::vector<Index> resolvedIndices = kernels::toIntegers(indices);
        std::vector<bool> isInRange;
        for (Index& index : resolvedIndices) {
            isInRange.push_back(index >= -axisSize && index < axisSize);
            index = isInRange.back() ? kernels::resolveIndex(index, axisSize) : 0;
        }

        Tensor result = gatherAndDequantize(context, layout, Tensor::vector(resolvedIndices));
        // Unlike Gather, this operator defines the slice of an out-of-range index as zeros.
        if (std::ranges::count(isInRange, false) > 0) {
            const Shape maskShape = Shape::makeFilled(result.rank(), 1).withValue(layout.gatherAxis, indices.size());
            result = kernels::where(Tensor::of(maskShape, isInRange), result, kernels::makeZeroScalar(result.type()));
        }
        return kernels::reshape(kernels::cast(result, getInputType(context, 2)),
                                layout.shape.takeFront(layout.gatherAxis) + indices.shape() +
                                    layout.shape.dropFront(layout.gatherAxis + 1));
    }

private:
    struct Layout {
        /// The shape of the data after unpacking.
        Shape shape;
        Index gatherAxis = 0;
        Index quantizeAxis = 0;
        Index blockSize = 0;
        /// Whether each uint8 holds several values.
        bool isPacked = false;
    };

    Layout resolveLayout(const OpContext& context) const {
        const ElementType type = getInputType(context, 0);
        const Shape storedShape = context.getInputShape(0);
        Layout layout{storedShape, resolveAxis(gatherAxis_, storedShape.rank()),
                      resolveAxis(quantizeAxis_, storedShape.rank()), blockSize_,
                      type == ElementType::UInt8 && bitWidth_ != 8};
        checkTypes(context, type);
        if (layout.isPacked) {
            const Index lastAxis = storedShape.rank() - 1;
            if (layout.quantizeAxis != lastAxis || layout.gatherAxis == lastAxis)
                fail("for packed data {}, quantize_axis ({}) must be the last axis and gather_axis ({}) another",
                     describe(type, storedShape), quantizeAxis_, gatherAxis_);
            layout.shape[lastAxis] *= 8 / bitWidth_;
        }
        if (!layout.shape.isValid()) fail("data {} is too large", describe(type, storedShape));
        const Index quantizedSize = layout.shape[layout.quantizeAxis];
        if (blockSize_ == 0) layout.blockSize = std::max<Index>(quantizedSize, 1);

        const Shape scaleShape = context.getInputShape(2);
        Shape expected = layout.shape.withValue(layout.quantizeAxis, ceilDiv(quantizedSize, layout.blockSize));
        for (Index axis = 0; isFloat(type) && axis < std::min(scaleShape.rank(), expected.rank()); ++axis)
            if (axis != layout.quantizeAxis && scaleShape[axis] == 1) expected[axis] = 1;
        if (scaleShape != expected)
            fail("scales has shape {}, but data {} with block_size {} requires {}", toString(scaleShape),
                 describe(type, storedShape), blockSize_, toString(expected));
        if (layout.isPacked) expected[layout.quantizeAxis] = ceilDiv(expected.back() * bitWidth_, 8);
        if (context.hasInput(3) && context.getInputShape(3) != expected)
            fail("zero_points has shape {}, but must have shape {}", toString(context.getInputShape(3)),
                 toString(expected));
        return layout;
    }

    void checkTypes(const OpContext& context, ElementType type) const {
        if (!isFloat(getInputType(context, 2)))
            fail("scales is {}, but must be a float", getTypeName(getInputType(context, 2)));
        if (isFloat(type) && getBitWidth(type) <= 8) {
            if (context.hasInput(3)) fail("zero_points is not allowed for {} data", getTypeName(type));
            return;
        }
        if (type != ElementType::UInt8 && type != ElementType::UInt4 && type != ElementType::Int4)
            fail("data is {}, but must be uint8, uint4, int4 or a float of 4 or 8 bits", getTypeName(type));
        if (bitWidth_ != 4 && (type != ElementType::UInt8 || (bitWidth_ != 2 && bitWidth_ != 8)))
            fail("bits is {}, which is not supported for {} data", bitWidth_, getTypeName(type));
        if (blockSize_ == 0) fail("block_size is 0, which is not supported for {} data", getTypeName(type));
        if (context.hasInput(3) && getInputType(context, 3) != type)
            fail("zero_points is {}, but data is {}", getTypeName(getInputType(context, 3)), getTypeName(type));
    }

    Tensor gatherAndDequantize(const OpContext& context, const Layout& layout, const Tensor& resolvedIndices) const {
        const auto gatherInput = [&](Index input, const Tensor& indices) {
            return layout.gatherAxis == 0 ? gatherFromInput(context, input, indices)
                                          : kernels::gather(context.getInput(input), indices, layout.gatherAxis);
        };
        // Along the quantized axis, each gathered slice has the parameters of its own block.
        const bool isSameAxis = layout.gatherAxis == layout.quantizeAxis;
        const auto gatherParameter = [&](Index input) {
            if (context.getInputShape(input)[layout.gatherAxis] == 1) return context.getInput(input);
            return gatherInput(input,
                               isSameAxis ? resolvedIndices / Tensor::scalar(layout.blockSize) : resolvedIndices);
        };
        Tensor values = gatherInput(0, resolvedIndices);
        const Tensor scales = gatherParameter(2);
        Tensor zeroPoints = context.hasInput(3) ? gatherParameter(3) : Tensor();
        if (layout.isPacked) {
            values = kernels::unpackBitFields(values, bitWidth_, layout.shape.back());
            if (zeroPoints) zeroPoints = kernels::unpackBitFields(zeroPoints, bitWidth_, scales.shape().back());
        }
        if (!zeroPoints && values.type() == ElementType::UInt8)
            zeroPoints = Tensor::scalar(static_cast<std::uint8_t>(1 << (bitWidth_ - 1)));
        return kernels::dequantizeBlocks(values, {kernels::widenToFloat32(scales), zeroPoints}, layout.quantizeAxis,
                                         isSameAxis ? 1 : layout.blockSize);
    }

    Index gatherAxis_;
    Index quantizeAxis_;
    Index blockSize_;
    Index bitWidth_;
};

/// The 4-bit formats of bitsandbytes, indexed by quant_type: FP4, then NF4 (quantiles of the normal distribution).
constexpr std::array<std::array<float, 16>, 2> bnb4Codebooks{{
    {0, 1.F / 192, 2.F / 3, 1, 1.F / 3, 0.5F, 1.F / 6, 0.25F, -0.F, -1.F / 192, -2.F / 3, -1, -1.F / 3, -0.5F, -1.F / 6,
     -0.25F},
    {-1, -0.696192801F, -0.525073051F, -0.394917488F, -0.284441382F, -0.184773430F, -0.0910500363F, 0, 0.0795802996F,
     0.160930201F, 0.246112302F, 0.337915242F, 0.440709829F, 0.562617004F, 0.722956836F, 1},
}};

/// The weight is a flattened [N, K] matrix, so a block may span rows.
class MatMulBnb4 {
public:
    explicit MatMulBnb4(Attributes& attributes)
        : rowCount_(attributes.require<Index>("N")),
          columnCount_(attributes.require<Index>("K")),
          blockSize_(attributes.require<Index>("block_size")),
          quantType_(attributes.require<Index>("quant_type")),
          isTransposed_(attributes.getBool("transB", true)) {
        // training_mode only selects the precision of ONNX Runtime's intermediate values.
        attributes.ignore("training_mode");
        if (rowCount_ < 1 || columnCount_ < 1 || blockSize_ < 1 || !Shape{rowCount_, columnCount_}.isValid())
            fail("N ({}), K ({}) and block_size ({}) must be positive sizes", rowCount_, columnCount_, blockSize_);
        if (quantType_ != 0 && quantType_ != 1) fail("quant_type is {}, but must be 0 (FP4) or 1 (NF4)", quantType_);
    }

    Tensor operator()(OpContext& context) const {
        const Tensor a = context.getInput(0);
        const Shape cacheKey{rowCount_,  columnCount_,          blockSize_,
                             quantType_, isTransposed_ ? 1 : 0, static_cast<Index>(a.type())};
        if (!isFloat(a.type())) throwUnsupportedType(a.type());
        return kernels::matMul(a, *getPrepackedInput(context, 1, cacheKey, {2}, [&](const Weight& weight) {
                                   return packCodes(weight, context.getInput(2), a.type());
                               }));
    }

private:
    kernels::PackedMatrices packCodes(const Weight& weight, const Tensor& absmax, ElementType type) const {
        const Index codeCount = rowCount_ * columnCount_;
        if (weight.getType() != ElementType::UInt8 || weight.getShape().getElementCount() != ceilDiv(codeCount, 2))
            fail("B is {}, but N = {} and K = {} require {} elements of uint8",
                 describe(weight.getType(), weight.getShape()), rowCount_, columnCount_, ceilDiv(codeCount, 2));
        if (!isFloat(absmax.type()) || absmax.size() != ceilDiv(codeCount, blockSize_))
            fail("absmax is {}, but block_size {} requires {} floats", describe(absmax), blockSize_,
                 ceilDiv(codeCount, blockSize_));
        const Tensor bytes = kernels::toContiguous(weight.readUncached());
        const Tensor scales = kernels::toContiguous(kernels::cast(absmax, ElementType::Float32));
        const auto readRows = [&](Index firstRow, Index count) {
            const Tensor values = kernels::decodeNibbles(bytes, bnb4Codebooks[quantType_], scales, blockSize_,
                                                         firstRow * columnCount_, count * columnCount_);
            return kernels::cast(kernels::reshape(values, {count, columnCount_}), type);
        };
        return isTransposed_ ? kernels::PackedMatrices::fromColumns(type, {}, columnCount_, rowCount_, readRows)
                             : kernels::PackedMatrices::fromRows(type, rowCount_, columnCount_, readRows);
    }

    Index rowCount_;
    Index columnCount_;
    Index blockSize_;
    Index quantType_;
    bool isTransposed_;
};

}  // namespace

OperatorDefs getMicrosoftBlockQuantizedOperators() {
    return {
        {"com.microsoft.GatherBlockQuantized", 1, 4, Category::Gather, AcceptsStrides | IsQuantized,
         prepareClass<GatherBlockQuantized>},
        {"com.microsoft.MatMulBnb4",
         1,
         3,
         Category::MatMul,
         Arithmetic | IsQuantized,
         prepareClass<MatMulBnb4>,
         {FlopFormula::MatMul}},
    };
}

}  // namespace opscope::ops
