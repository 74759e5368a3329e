#pragma once

#include <cstdint>
#include <optional>

#include "profile/profile.h"

namespace profd {

// One process's readings of RSS, in memory that does not grow with time.
class RssSeries {
 public:
  // One that is older than the last is dropped.
  void Add(const RssReading& reading);
  void NotePeak(uint64_t bytes);
  void End() { history_.is_live = false; }
  std::optional<RssHistory> Read() const;

 private:
  RssHistory history_{.is_live = true};
  uint64_t step_ms_ = 1;  // Each step of time keeps its highest reading.
};

}  // namespace profd
