#pragma once

#include "core/graph/runtime_value.h"
#include "core/graph/weight.h"

/// Weights files in MessagePack or JSON, which share one schema; see docs/formats.md.
namespace opscope {

constexpr std::string_view weightsFormatName = "opscope-weights";
constexpr int weightsFormatVersion = 1;

bool hasJsonOrMsgpackWeightsSignature(std::string_view head);
std::vector<NamedRuntimeValue> readJsonOrMsgpackWeights(std::string_view bytes);

using TextSink = FunctionRef<void(std::string_view)>;
void writeMsgpackWeights(std::span<const NamedWeight> weights, TextSink write);
void writeJsonWeights(std::span<const NamedWeight> weights, TextSink write);

/// Returns the shortest decimal that round-trips to `value`, even when parsed as a double first. `value` must be
/// finite.
std::string formatRoundTripFloat(double value, bool isFloat32);

}  // namespace opscope
