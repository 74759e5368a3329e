#pragma once

#include <string>
#include <vector>

namespace profd {

// For different names that look the same once shortened: a word for each that tells it from the
// others, such as the first template argument in which they differ.
std::vector<std::string> TellApart(const std::vector<std::string>& names);

}  // namespace profd
