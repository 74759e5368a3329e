#pragma once

// Processes reach their peaks at different times, so the total of peak_space may be an amount that
// was never in use at once.

#include <cstdint>
#include <string>

#include "profile/profile.h"

namespace profd {

struct Peaks {
  int64_t sum = 0;
  // False if the profile has only sums, as one from ClickHouse does. The other members are then
  // unset.
  bool known = true;
  size_t count = 0;
  int64_t largest = 0;
  ProcessId largest_process = 0;  // Valid only if there is a peak.

  bool is_sum() const { return !known || count > 1; }
};

// All zero for a profile without peak_space.
Peaks FindPeaks(const Profile& profile);

// As in "sum of 10 peaks".
std::string NameSumOfPeaks(const Peaks& peaks);

}  // namespace profd
