#pragma once

// The parts of the socket's messages that are about schedules, the store and shipping. Counts are
// since the daemon started, or since a reload changed what they count. Times are Unix nanoseconds.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace profd {

// Selects the stored profiles that started in [since_ns, until_ns) and that sort after `after`.
struct StoreRange {
  int64_t since_ns = 0;
  int64_t until_ns = std::numeric_limits<int64_t>::max();
  std::string after;  // The last path of the previous reply.
};

struct StoredFile {
  std::string path;
  uint64_t bytes = 0;
};

struct ScheduleStatus {
  std::string name;
  bool running = false;
  int64_t last_start_ns = 0;  // 0 before the first run.
  int64_t next_start_ns = 0;
  uint64_t stored = 0;
  uint64_t empty = 0;  // Runs with no samples.
  uint64_t failed = 0;
  uint64_t skipped = 0;
  std::string error;  // The error of the last run, if it failed.
};

struct ShippingStatus {
  std::string name;
  std::string url;
  uint64_t backlog = 0;
  uint64_t backlog_bytes = 0;
  uint64_t shipped = 0;
  uint64_t dropped = 0;  // Damaged, rejected, or evicted before they were shipped.
  std::string error;     // The error of the last attempt, if it failed.
};

struct CollectionStatus {
  std::string config_error;  // Why the last reload was refused.
  std::vector<ScheduleStatus> schedules;
  uint64_t profiles = 0;
  uint64_t bytes = 0;
  std::string store_error;
  std::vector<ShippingStatus> shipping;
};

}  // namespace profd
