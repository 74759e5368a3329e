#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "daemon/model/resident/resident_splitter.h"
#include "daemon/model/traced_process.h"

namespace profd {

// Takes one process's readings for --resident. A reading has two steps, and the process's events up
// to then must be in its ledgers before each. For one thread at a time.
class ResidentWatch {
 public:
  ResidentWatch(TracedProcess& traced, const RecordingSettings& settings, bool was_running)
      : traced_(traced),
        settings_(settings),
        was_running_(was_running),
        splitter_(was_running, settings.has_bpf) {}

  void Scan(const MappingLedger& mappings);
  void Split(const MappingLedger& mappings);

 private:
  struct Checkpoint {
    int64_t time = 0;
    std::map<StackId, uint64_t> resident_bytes;
  };

  bool HasShrunkSince(const PageScan& scan) const;
  void AddGrowth(ResidentSplit& split);

  TracedProcess& traced_;
  const RecordingSettings& settings_;
  const bool was_running_;
  ResidentSplitter splitter_;
  std::optional<PageScan> scan_;
  int64_t scanned_at_ = 0;
  uint64_t in_use_before_ = 0;
  std::deque<Checkpoint> checkpoints_;  // Spread over the later half of the time so far.
};

}  // namespace profd
