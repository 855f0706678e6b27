#include <absl/strings/match.h>

#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

/// Paddle's scale is the maximum absolute value, and its quantized values are stored as floats.
class Quantizer {
public:
    Quantizer(LoweringContext& context, Index defaultRounding)
        : roundsToEven_(context.getInt("round_type", defaultRounding) == 0) {
        const Index bits = context.getInt("bit_length", 8);
        if (bits < 1 || bits > 32) fail("bit_length is {}, but must be from 1 to 32", bits);
        quantizedMax_ = static_cast<double>(context.getInt("qmax", (Index{1} << (bits - 1)) - 1));
        if (context.getInt("round_type", 0) > 1 || quantizedMax_ == 448 || quantizedMax_ == 57344)
            fail("quantization to float8 is not supported");
    }

    Term quantize(Term x, Term scale) const {
        const Term inverseScale = quantizedMax_ * (1 / where(scale <= 1e-30, scale + 1e-6, scale));
        if (roundsToEven_)
            return emit("Clip", {emit("Round", {inverseScale * x}), castLike(x, -quantizedMax_ - 1),
                                 castLike(x, quantizedMax_)});
        return roundHalfAwayFromZero(inverseScale * clamp(x, -scale, scale));
    }

    Term dequantize(Term x, Term scale) const { return cast(x, scale.getElementType()) * scale / quantizedMax_; }

private:
    bool roundsToEven_;
    double quantizedMax_ = 0;
};

Term alignScale(Term scale, Index axis, Term x) {
    return axis < 0 ? toScalar(scale) : reshapeAlongAxis(scale, axis, x.getRank());
}

Term lowerLinearQuantization(LoweringContext& context) {
    const Term x = context.getInput();
    const Term scale = alignScale(context.getInput("scale"), context.getInt("quant_axis", 0), x);
    if (context.getBool("only_observer")) return x;
    const Quantizer quantizer(context, 0);
    return context.getVariant() == "quantize" ? quantizer.quantize(x, cast(scale, x.getElementType()))
                                              : quantizer.dequantize(x, scale);
}

/// Lowers the operators of quantization-aware training. Each uses a stored scale, or computes one from the input.
Term lowerFakeQuantize(LoweringContext& context) {
    const Term x = context.getInput();
    const Index axis = absl::StrContains(context.getOp().type, "channel_wise") ? context.getInt("quant_axis", 0) : -1;
    const Shape reducedAxes = axis < 0 ? Shape{} : getComplementAxes({resolveAxis(axis, x.getRank())}, x.getRank());
    const Term scale = context.hasInput("in_scale")
                           ? context.getInput("in_scale")
                           : flatten(reduce("ReduceMax", abs(x), {reducedAxes.begin(), reducedAxes.end()}));
    if (context.isOutputUsed("out_scale")) context.setOutput("out_scale", scale);
    const Quantizer quantizer(context, 1);
    const Term quantized = quantizer.quantize(x, alignScale(scale, axis, x));
    return context.getVariant() == "both" ? quantizer.dequantize(quantized, alignScale(scale, axis, x)) : quantized;
}

Term lowerDequantizeMaxAbs(LoweringContext& context) {
    const Term scale = toScalar(context.getInput("scale"));
    return cast(context.getInput(), scale.getElementType()) * scale / context.getFloat("max_range", 127);
}

/// With two scales, the input is the result of a matmul: the first is the weight's per-channel scale, and the second is
/// the other operand's scale.
Term lowerChannelWiseDequantize(LoweringContext& context) {
    const Terms scales = context.getInputs("scales");
    const std::vector<Index> bits = context.getInts("quant_bits", {8});
    const Term x = cast(context.getInput(), scales.at(0).getElementType());
    Term y =
        x * alignScale(scales[0],
                       scales.size() == 1 ? context.getInt("quant_axis", 0) : context.getInt("x_num_col_dims", 1), x);
    if (scales.size() > 1) y = y * toScalar(scales[1]);
    double range = 1;
    for (std::size_t index = 0; index < scales.size(); ++index)
        range *= static_cast<double>((Index{1} << (std::clamp<Index>(bits.at(index), 1, 32) - 1)) - 1);
    return y / range;
}

}  // namespace

LoweringDefs getQuantizationLowerings() {
    constexpr std::string_view linearSignature = "x scale -zero_point -in_accum -in_state > out|Y";
    constexpr std::string_view fakeQuantizeSignature = "x in_scale -in_accum -in_state -iter > out out_scale";
    LoweringDefs definitions{
        {"quantize_linear", "=", linearSignature, lowerLinearQuantization, "quantize"},
        {"dequantize_linear", "=", linearSignature, lowerLinearQuantization},
        {"fake_quantize_abs_max fake_channel_wise_quantize_abs_max fake_quantize_moving_average_abs_max "
         "fake_quantize_range_abs_max",
         "=", fakeQuantizeSignature, lowerFakeQuantize},
        {"fake_quantize_dequantize_abs_max fake_channel_wise_quantize_dequantize_abs_max "
         "fake_quantize_dequantize_moving_average_abs_max",
         "=", fakeQuantizeSignature, lowerFakeQuantize, "both"},
        {"fake_dequantize_max_abs dequantize_abs_max", "=", "x scale > out", lowerDequantizeMaxAbs},
        {"fake_channel_wise_dequantize_max_abs", "=", "x scales > out", lowerChannelWiseDequantize},
    };
    for (LoweringDef& definition : definitions) definition.simulatesQuantization = true;
    definitions.push_back({"moving_average_abs_max_scale", "=", "x -in_accum -in_state > out", lowerIdentity});
    return definitions;
}

}  // namespace opscope::paddle
