#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/rows.h"

namespace profd {

struct Change {
  int64_t before = 0;
  int64_t after = 0;
  int64_t noise = 0;  // How far chance alone could move it; 0 for an exact metric.

  int64_t delta() const { return after - before; }
  bool significant() const { return delta() > noise || -delta() > noise; }
};

struct DiffRow {
  std::string name;
  Change self;
  Change inclusive;
};

struct Diff {
  std::string metric;
  std::string unit;
  Accuracy accuracy = Accuracy::kExact;  // The worse of the two.
  Change total;
  std::vector<DiffRow> rows;           // The largest absolute change first.
  bool sums_peaks = false;             // The total of at least one side is a sum of several peaks.
  std::optional<Change> largest_peak;  // For peak_space, if both sides tell theirs.
};

// Matches rows by name. An empty `metric` means the most telling one that both profiles have.
Diff DiffProfiles(const Profile& before, const Profile& after, RowKey key,
                  const std::string& metric, bool by_inclusive = false);

}  // namespace profd
