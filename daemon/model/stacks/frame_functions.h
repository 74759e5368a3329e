#pragma once

#include <string_view>
#include <vector>

#include "daemon/model/stacks/stack_store.h"

namespace profd {

// The functions at a frame, innermost first, or only [unknown]. For what must be decided while
// recording. It waits for the worker, so its caller must hold no lock that others need.
std::vector<std::string_view> FunctionsAt(const StackStore& store, const Frame& frame);

}  // namespace profd
