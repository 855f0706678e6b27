#pragma once

#include "core/ops/operator_def.h"
#include "kernels/quantize/bit_packing.h"

/// The operators on bit-packed data.
namespace opscope::ops {

/// Reads the format from the attribute `bits`, or from `radix` and `group_size`.
kernels::PackingFormat readPackingFormat(Attributes& attributes);

OpKernel preparePack(Attributes& attributes);
OpKernel prepareUnpack(Attributes& attributes);
OpKernel prepareDequantizePacked(Attributes& attributes);

}  // namespace opscope::ops
