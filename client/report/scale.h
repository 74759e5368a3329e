#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "profile/profile.h"

namespace profd {

// How the values of one metric are shown: as they are, by the second, or only as shares.
struct Scale {
  std::string Show(int64_t value) const;

  std::string unit;
  double seconds = 0;            // If above 0, values are divided by it.
  std::optional<int64_t> whole;  // If set, values are shown as shares of it.
};

// What `per_second` divides the metric by. It is 0 for a level, such as what is in use.
double SecondsOf(const Profile& profile, std::string_view metric, bool per_second);

Scale ScaleOf(const Profile& profile, const Metric& metric, bool per_second);

}  // namespace profd
