#pragma once

#include "tests/support/models.h"

namespace opscope::test {

/// A model of one node, with its inputs and expected outputs.
struct NodeCase {
    std::string op;
    int opset;
    /// An empty Tensor is an omitted input.
    std::vector<Tensor> inputs;
    std::vector<AttributeArgument> attributes;
    std::vector<Tensor> expected;
    std::vector<int> exportOpsets;
};

/// Checks the outputs of an unfused run, a fused run and each export, and the types that shape inference gives for
/// constant inputs. Returns the first mismatch, or an empty string.
std::string checkNodeCase(const NodeCase& nodeCase);

PlanPtr exportNodeCase(const NodeCase& nodeCase, int opset);

}  // namespace opscope::test
