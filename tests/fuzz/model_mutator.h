#pragma once

#include <string>

namespace opscope::test {

/// Mutates a few fields of an ONNX or Paddle model, since byte-level mutations rarely leave the file parsable. Returns
/// an empty string if `bytes` is not a model.
std::string mutateModel(const std::string& bytes, unsigned seed);

}  // namespace opscope::test
