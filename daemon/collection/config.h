#pragma once

// profd.toml, which docs/fleet.md describes.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/clock.h"
#include "common/record_options.h"
#include "common/scope.h"
#include "fleet/http.h"

namespace profd {

inline constexpr const char* kDefaultConfig = "/etc/profd/profd.toml";

struct Schedule {
  std::string name;
  int64_t every_ns = 0;
  int64_t duration_ns = 0;
  Scope scope;
  RecordOptions options{.freq = 19, .heap = HeapMode::kOff};
  // The file's labels, overridden by the schedule's own, plus `host` and `schedule`.
  std::map<std::string, std::string> labels;
};

struct StoreLimits {
  uint64_t max_bytes = uint64_t{1} << 30;
  int64_t max_age_ns = kSecond * 7 * 24 * 3600;
};

struct Destination {
  Endpoint endpoint;
  std::string tenant;  // For Pyroscope.

  bool operator==(const Destination&) const = default;
};

struct Config {
  std::vector<Schedule> schedules;
  StoreLimits store;
  std::optional<Destination> clickhouse;
  std::optional<Destination> pyroscope;
  std::string debuginfod_url;  // Empty for none.
};

// Throws an Error that begins with "PATH:LINE:". Files that it names are relative to `path`.
Config ParseConfig(std::string_view text, const std::string& path);

// An empty path means kDefaultConfig. Only that file is allowed to be absent.
Config LoadConfig(const std::string& path);

}  // namespace profd
