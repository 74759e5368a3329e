#pragma once

#include <string>
#include <vector>

#include "daemon/model/traced_process.h"

namespace profd {

struct ProcessSnapshot {
  Process process;
  Labels labels;
  std::string executable;
  std::vector<Mapping> history;
  std::optional<PerfMap> perf_map;
};

// What a recording holds, ready to be named without holding up the recording.
struct Recorded {
  RecordOptions options;
  Provenance provenance;
  std::vector<ProcessSnapshot> processes;
  std::vector<Tally::Contents> tallies;  // One for each process.
  std::vector<Caveat> caveats;           // Besides those of the tallies.
  losses lost{};
  int64_t preparation_ns = 0;  // The ledgers' clocks began this long before the recording.
};

// Names the frames, and says how far each figure can be trusted.
Profile BuildProfile(const Recorded& recorded, CodeFiles& files);

}  // namespace profd
