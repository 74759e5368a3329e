#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "client/report/views.h"

namespace profd {

// The lines of one function in one file.
struct Listing {
  RowId function = 0;
  std::string file;
  std::map<uint32_t, std::vector<Cost>> lines;  // A cost for each metric asked for.
};

// For the functions that match --source, the costliest first. Throws an Error if none does.
std::vector<Listing> SumSourceLines(const Scene& scene, const std::vector<const Metric*>& metrics);

}  // namespace profd
