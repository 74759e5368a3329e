#pragma once

#include <string>

namespace profd {

// The warning of both heap sources about a function that allocates in a way that they do not know.
inline std::string UncountedCallsText(const std::string& function) {
  return "some allocations were missed: the process calls " + function +
         ", which profd cannot count";
}

}  // namespace profd
