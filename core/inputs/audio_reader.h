#pragma once

#include "core/inputs/input_files.h"

namespace opscope {

bool isWavFile(std::string_view head);

/// Decodes a WAV or FLAC file to samples from -1 to 1. The channels are kept if `input` has a channel axis, and are
/// otherwise averaged. Throws if the file is truncated, or if its length or channel count does not match `input`.
LoadedInput readAudio(std::string bytes, const Value& input, const ExpectedShape& expectedShape);

}  // namespace opscope
