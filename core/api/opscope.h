#pragma once

#include "core/api/session.h"
#include "core/graph/builder.h"
#include "core/weights/weight_record.h"

/// The public interface of the library. Every error is a std::runtime_error whose message names the cause.
namespace opscope {

/// Reads an npz file, or any other file of named tensors.
NamedValues loadValues(const std::filesystem::path& path);
/// Writes an npz file.
void saveValues(const NamedValues& values, const std::filesystem::path& path);

}  // namespace opscope
