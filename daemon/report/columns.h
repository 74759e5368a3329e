#pragma once

// Says which of the daemon's figures fills each metric of profile/metric_table.cc.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "daemon/report/recorded.h"
#include "daemon/report/trust.h"
#include "profile/builder.h"

namespace profd {

using OptionalMetric = std::optional<MetricId>;

struct LedgerColumn {
  MetricId metric = 0;
  uint64_t (*value)(const StackHeap&) = nullptr;
};

// The metrics that are recorded and not withheld.
struct Columns {
  std::array<OptionalMetric, COUNT_KINDS> counts;
  std::array<OptionalMetric, COUNT_KINDS> weights;
  std::vector<LedgerColumn> ledger;
  OptionalMetric wall;
  OptionalMetric wait;
  OptionalMetric blocking;
  OptionalMetric resident;
  bool has_sizes = false;
};

// Adds those metrics to the profile.
Columns AddColumns(ProfileBuilder& builder, const RecordOptions& options, const Trust& trust);

}  // namespace profd
