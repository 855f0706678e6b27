#pragma once

#include "core/ops/operator_def.h"

/// The names in a profile's kernel column.
namespace opscope {

/// Returns the kernel of an operator that has not recorded one in its StepMetrics; null if it has no special kernel.
const char* getDefaultKernelName(const ops::OperatorDef& definition);

/// Selects the name of a Paddle operator from those of its lowered nodes: the first, unless that is null or
/// elementwise, which is usually only preparation.
const char* selectKernelName(const char* currentName, const char* newName);

}  // namespace opscope
