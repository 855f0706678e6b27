#pragma once

#include <map>
#include <string>
#include <vector>

namespace opscope::test {

/// A fuzz target. `testOneInput` may throw any std::exception, but must not crash, hang or leak.
struct FuzzTarget {
    void (*testOneInput)(const std::string& bytes);
    /// Returns seed inputs that `testOneInput` accepts without throwing.
    std::vector<std::string> (*makeSeeds)();
};

/// These targets read a model, infer its types, lay it out, run it traced and fused, and export it.
extern const FuzzTarget onnxTarget;
extern const FuzzTarget paddleTarget;
/// In these targets, the first input byte selects the reader.
extern const FuzzTarget fileTarget;
extern const FuzzTarget textTarget;

inline std::map<std::string, FuzzTarget> getFuzzTargets() {
    return {{"onnx", onnxTarget}, {"paddle", paddleTarget}, {"files", fileTarget}, {"texts", textTarget}};
}

}  // namespace opscope::test
