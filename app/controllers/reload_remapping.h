#pragma once

#include "views/common/selection.h"
#include "views/graph/scene_options.h"

/// These functions map view state from `oldModel` to the reloaded `newModel` by name, and drop what has no match.
namespace opscope::app {

views::Selection remapSelection(const Model& oldModel, const views::Selection& selection, const Model& newModel);
views::SceneOptions remapSceneOptions(const Model& oldModel, views::SceneOptions options, const Model& newModel);

}  // namespace opscope::app
