#pragma once

// What a profile says of its processes' RSS as a whole.

#include <cstdint>
#include <optional>

#include "profile/profile.h"

namespace profd {

struct RssSummary {
  // If some processes were attached to and still ran at the end, these are their sums. Otherwise
  // `bytes` is the peak of the largest process.
  bool is_live = false;
  int64_t bytes = 0;
  int64_t growth = 0;     // Since the first reading. 0 unless live.
  int64_t peak = 0;       // Of the largest process.
  int64_t processes = 0;  // How many were looked at.

  enum class Doubt : uint8_t { kNone, kGrowth, kLevel };
  Doubt beyond_heap = Doubt::kNone;  // What the recorded heap leaves mostly unexplained.
};

// Nothing if RSS was not read.
std::optional<RssSummary> SummarizeRss(const Profile& profile);

// Null if it was not read.
const RssHistory* RssOf(const Profile& profile, const Timeline& timeline);

}  // namespace profd
