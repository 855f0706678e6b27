#pragma once

#include <optional>
#include <vector>

#include "views/common/selection.h"

namespace opscope::app {

/// Stores visited locations for back and forward navigation.
class NavigationHistory {
public:
    struct Location {
        GraphId graph = mainGraph;
        views::Selection selection;
    };

    /// Records the `location` that the user is leaving, and clears the forward stack.
    void push(const Location& location) {
        backStack_.push_back(location);
        forwardStack_.clear();
    }

    bool canNavigate(bool isBackward) const { return !(isBackward ? backStack_ : forwardStack_).empty(); }

    Location navigate(bool isBackward, const Location& current) {
        (isBackward ? forwardStack_ : backStack_).push_back(current);
        std::vector<Location>& source = isBackward ? backStack_ : forwardStack_;
        Location next = std::move(source.back());
        source.pop_back();
        return next;
    }

private:
    std::vector<Location> backStack_;
    std::vector<Location> forwardStack_;
};

}  // namespace opscope::app
