#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace profd {

// A column of a callgrind file.
struct CallgrindEvent {
  int64_t ValueOf(SampleId id) const {
    return metric->values[id] - (less != nullptr ? less->values[id] : 0);
  }

  std::string name;
  std::string description;
  const Metric* metric = nullptr;
  const Metric* less = nullptr;  // Subtracted from `metric`: freed is allocated minus in use.
};

// Chooses events as WriteCallgrind describes. Heap events have the names and order of valgrind's
// xtree files.
std::vector<CallgrindEvent> ChooseCallgrindEvents(const Profile& profile, std::string_view metric);

}  // namespace profd
