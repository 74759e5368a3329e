#pragma once

// The table of the metrics that profd records. Flags, help, completion, tables, top, the page,
// warnings' scopes and the fleet's columns all follow from it. docs/development.md says how to add
// a metric.

#include <cstdint>
#include <span>
#include <string_view>

#include "common/record_options.h"

namespace profd {

// Where a metric's values come from. A loss in that source concerns the whole family.
enum class MetricFamily : uint8_t {
  kSampling,     // The sampling event. The stack is that of the interrupted thread.
  kAllocations,  // Calls to an allocator. The stack begins at the allocator's caller.
  kLedger,       // Blocks followed from allocation to free. Stacks are as for kAllocations.
  kCallCounts,   // Calls counted by --count-calls. The stack begins at the callee.
  kWaits,        // Samples of every thread. A waiting thread's stack ends in the wait's cause.
  kResidency,    // A reading of the resident pages. A stack is a block's or a mapping's.
};

// What it means to add up a metric from several profiles.
enum class MetricMerge : uint8_t {
  kSum,    // Values accumulate over time, so the sum is a true total.
  kLevel,  // Values are the state at a profile's end, so the sum was never held at one time.
  kPeak,   // Values are each process's state at its own peak, so each peak is kept apart.
};

struct MetricSpec {
  std::string_view name;
  std::string_view unit;  // nanoseconds, count or bytes.
  MetricFamily family = MetricFamily::kSampling;
  MetricMerge merge = MetricMerge::kSum;

  // Whether a recording with these options can have it, and what to tell a user who lacks it.
  bool (*is_recorded)(const RecordOptions&) = nullptr;
  std::string_view how_to_record;

  std::string_view title;      // On the page.
  std::string_view column;     // Its heading in tables; empty to use the name.
  std::string_view companion;  // The metric that a table shows beside it, if any.
  std::string_view top_title;  // Its heading in top; empty to leave it out there.
  char top_key = 0;            // The key that sorts top by it.

  // The first version of the ClickHouse schema with a column for it. Released versions never
  // change, so a new metric takes the next one.
  uint32_t fleet_schema = 0;
  std::string_view pyroscope_type;  // The profile type that carries it; empty if none does.
};

// In the order of the help, the docs and the fleet's columns.
std::span<const MetricSpec> MetricTable();

// Null for a metric that only another profiler records.
const MetricSpec* FindMetricSpec(std::string_view name);

// Another profiler's metric is summed.
MetricMerge MergeRuleOf(std::string_view name);

}  // namespace profd
