#pragma once

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <vector>

#include "daemon/model/caveat.h"

namespace profd {

// Notices when processes that are recorded without --children leave the work to their descendants.
// Thread-safe.
class DescendantWork {
 public:
  void Begin(std::vector<pid_t> recorded);
  // Reads /proc for every descendant.
  void Measure();
  // As of the last Measure.
  std::optional<Caveat> Verdict() const;

 private:
  struct CpuTimes {
    int64_t own = 0;
    int64_t descendants = 0;
  };

  static CpuTimes Read(const std::vector<pid_t>& recorded);

  mutable std::mutex mutex_;
  std::vector<pid_t> recorded_;
  CpuTimes first_;
  CpuTimes highest_;  // The sums fall when a process leaves the tree.
};

}  // namespace profd
