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
  const Metric* less = nullptr;  // What was freed is what was allocated less what is in use.
};

// As WriteCallgrind describes. The heap's have the names and order of valgrind's xtree.
std::vector<CallgrindEvent> ChooseCallgrindEvents(const Profile& profile, std::string_view metric);

}  // namespace profd
