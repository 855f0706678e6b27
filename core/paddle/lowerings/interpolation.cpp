#include <bit>
#include <cmath>

#include <absl/strings/match.h>

#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

constexpr Index firstVersionWithFloat64Scales = 4;

enum class Method : std::uint8_t { Nearest, Linear, Cubic };

/// The interpolation of a tensor in the order [N, C, ...].
class Interpolation {
public:
    Interpolation(LoweringContext& context, Term x)
        : x_(x), spatialRank_(x.getRank() - 2), alignsCorners_(context.getBool("align_corners", true)) {
        const std::string& type = context.getOp().type;
        const std::string method = context.getString("interp_method", type);
        method_ = absl::StrContains(method, "nearest") ? Method::Nearest
                  : absl::StrContains(method, "cubic") ? Method::Cubic
                                                       : Method::Linear;
        usesHalfPixel_ = !alignsCorners_ && (method_ == Method::Cubic ||
                                             (method_ == Method::Linear && context.getInt("align_mode", 1) == 0));
        if (spatialRank_ < 1 || spatialRank_ > 3)
            fail("the input has rank {}, but must have rank 3, 4 or 5", x.getRank());
        keepsRatioForOnePixel_ = context.getPirVersion() >= firstVersionWithFloat64Scales && spatialRank_ == 3 &&
                                 method_ == Method::Linear && !alignsCorners_;
        readSizes(context);
        if (context.getVariant() == "old" || alignsCorners_) scales_ = {};
    }

    Term emitResult() const {
        if (const Term resized = tryEmitResize()) return resized;
        Term y = x_;
        for (Index axis = spatialRank_ - 1; axis >= 0; --axis) y = resampleAxis(y, axis);
        return y;
    }

private:
    void readSizes(LoweringContext& context) {
        const Term sizeList = context.hasInput("size_tensor") ? context.getListTerm("size_tensor") : Term();
        const Term outSize = context.hasInput("out_size") ? context.getListTerm("out_size") : Term();
        const std::vector<double> scaleAttribute = context.getFloats("scale_attribute");
        const ElementType precision =
            context.getPirVersion() >= firstVersionWithFloat64Scales ? ElementType::Float64 : ElementType::Float32;
        if (context.hasInput("scale_tensor"))
            scales_ = expand(flatten(cast(context.getInput("scale_tensor"), precision)), {spatialRank_});
        else if (!scaleAttribute.empty() && scaleAttribute[0] > 0)
            scales_ = expand(slice(context.makeConstant(precision, {std::ssize(scaleAttribute)}, scaleAttribute), 0, 0,
                                   spatialRank_),
                             {spatialRank_});
        if (sizeList) scales_ = {};

        const std::vector<Index> sizeAttributes{context.getInt("out_d", -1), context.getInt("out_h", -1),
                                                context.getInt("out_w", -1)};
        if (sizeList || outSize)
            sizes_ = reshape(sizeList ? sizeList : outSize, {spatialRank_});
        else if (scales_)
            sizes_ = findIntegerScales() ? emitShape(x_, 2) * castToInt64(scales_)
                                         : castToInt64(cast(emitShape(x_, 2), precision) * scales_);
        else
            sizes_ = context.makeConstant(
                Tensor::vector(std::vector(sizeAttributes.end() - spatialRank_, sizeAttributes.end())));
        if (scales_ && !outSize && findIntegerScales() && !alignsCorners_) integerScales_ = findIntegerScales();
    }

    std::optional<std::vector<double>> findIntegerScales() const {
        auto constantScales = scales_.getConstantDoubles();
        const auto isIntegerScale = [](double scale) {
            return scale >= 1 && scale <= 1024 && scale == std::floor(scale);
        };
        return constantScales && std::ranges::all_of(*constantScales, isIntegerScale) ? constantScales : std::nullopt;
    }

    /// Emits ONNX's Resize if it samples the same coordinates, and otherwise returns a null term. The nearest pixel
    /// depends on how Paddle rounds its ratio, unless the ratio is exact.
    Term tryEmitResize() const {
        std::optional<std::vector<double>> factors = integerScales_;
        const auto sizes = sizes_.getConstantInts();
        if (!factors && !scales_ && !alignsCorners_ && sizes) {
            factors.emplace();
            for (Index axis = 0; axis < spatialRank_ && factors; ++axis) {
                if (const Index inputSize = x_.getStaticDim(axis + 2);
                    inputSize > 0 && (*sizes)[axis] % inputSize == 0 && (*sizes)[axis] > 0)
                    factors->push_back(
                        static_cast<double>((*sizes)[axis] / inputSize));  // NOLINT(bugprone-integer-division)
                else
                    factors.reset();
            }
        }
        const auto isExact = [](double factor) {
            return std::has_single_bit(static_cast<std::uint64_t>(factor)) || factor == 3;
        };
        if (method_ == Method::Nearest && !(factors && std::ranges::all_of(*factors, isExact))) return {};
        if (!factors && scales_) return {};
        if (method_ == Method::Cubic && !factors && !alignsCorners_ && !(sizes && std::ranges::min(*sizes) > 1))
            return {};

        constexpr auto modes = std::to_array({"nearest", "linear", "cubic"});
        AttributeArguments attributes{
            {"mode", modes[static_cast<int>(method_)]},
            {"coordinate_transformation_mode", alignsCorners_           ? "align_corners"
                                               : !usesHalfPixel_        ? "asymmetric"
                                               : keepsRatioForOnePixel_ ? "half_pixel"
                                                                        : "pytorch_half_pixel"}};
        if (method_ == Method::Nearest) attributes.emplace_back("nearest_mode", "floor");
        if (!factors)
            return emit("Resize", {x_, Term(), Term(), IntList{emitShape(x_, 0, 2), sizes_}.toTerm(*x_.emitter)},
                        attributes);
        std::vector<float> scales{1, 1};
        scales.insert(scales.end(), factors->begin(), factors->end());
        return emit("Resize", {x_, Term(), x_.emitter->addConstant(Tensor::vector(scales))}, attributes);
    }

    /// Returns the input coordinate of each output pixel along `axis`, with the same float32 operations as Paddle.
    Term computeSourceCoordinates(Index axis) const {
        const auto toFloat32 = [](Term x) { return cast(x, ElementType::Float32); };
        const Term inputSize = emitDim(x_, axis + 2);
        const Term outputSize = selectIndex(sizes_, 0, axis);
        Term ratio = alignsCorners_ ? toFloat32(inputSize - 1) / toFloat32(maximum(outputSize - 1, 1))
                                    : toFloat32(inputSize) / toFloat32(outputSize);
        // If the output shape equals the input shape, Paddle copies the input.
        if (scales_)
            ratio =
                where(countTrue(~equal(sizes_, emitShape(x_, 2))) > 0, toFloat32(1 / selectIndex(scales_, 0, axis)), 1);
        const Term pixels = toFloat32(range(outputSize));
        if (!keepsRatioForOnePixel_)
            ratio = where((outputSize > 1) | (countTrue(~equal(sizes_, emitShape(x_, 2))) < 1), ratio, 0);
        return usesHalfPixel_ ? ratio * (pixels + 0.5) - 0.5 : ratio * pixels;
    }

    Term resampleAxis(Term y, Index axis) const {
        Term coordinates = computeSourceCoordinates(axis);
        const auto sampleInput = [&](Term positions) {
            return gather(y, castToInt64(clamp(positions, 0, cast(emitDim(x_, axis + 2) - 1, ElementType::Float32))),
                          axis + 2);
        };
        if (method_ == Method::Nearest) return sampleInput(floor(alignsCorners_ ? coordinates + 0.5 : coordinates));
        if (method_ == Method::Linear) coordinates = maximum(coordinates, 0);
        const Term base = floor(coordinates);
        const Term fraction = cast(appendUnitAxes(coordinates - base, spatialRank_ - axis - 1), y.getElementType());
        if (method_ == Method::Linear) return sampleInput(base) * (1 - fraction) + sampleInput(base + 1) * fraction;
        constexpr double cubicCoefficient = -0.75;
        const auto computeInnerWeight = [](Term t) {
            return ((cubicCoefficient + 2) * t - (cubicCoefficient + 3)) * t * t + 1;
        };
        const auto computeOuterWeight = [](Term t) {
            return ((cubicCoefficient * t - 5 * cubicCoefficient) * t + 8 * cubicCoefficient) * t -
                   4 * cubicCoefficient;
        };
        return sampleInput(base - 1) * computeOuterWeight(fraction + 1) +
               sampleInput(base) * computeInnerWeight(fraction) +
               sampleInput(base + 1) * computeInnerWeight(1 - fraction) +
               sampleInput(base + 2) * computeOuterWeight(2 - fraction);
    }

    Term x_;
    Index spatialRank_;
    bool alignsCorners_;
    Method method_ = Method::Nearest;
    bool usesHalfPixel_ = false;
    /// If false, an output axis of size 1 samples the first input pixel.
    bool keepsRatioForOnePixel_ = false;
    /// The output sizes of the spatial axes.
    Term sizes_;
    /// Null unless the source coordinates are computed from scales rather than from sizes.
    Term scales_;
    /// Set if the output sizes are integer multiples of the input sizes.
    std::optional<std::vector<double>> integerScales_;
};

Term lowerInterpolate(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(),
                              [&](Term x) { return Interpolation(context, x).emitResult(); });
}

}  // namespace

LoweringDefs getInterpolationLowerings() {
    constexpr std::string_view signature = "x out_size size_tensor scale_tensor|Scale ; scale_attribute|scale > out";
    return {
        {"nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp",
         "nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 bicubic_interp_v2", signature,
         lowerInterpolate},
        {"legacy_nearest_interp legacy_bilinear_interp",
         "nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp", signature, lowerInterpolate,
         "old"},
    };
}

}  // namespace opscope::paddle
