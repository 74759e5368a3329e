#pragma once

// A ledger's figures by stack, and how they become a profile's, which are by sample.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "profile/profile.h"

namespace profd {

// Numbers one process's stacks densely from 0.
using StackId = uint32_t;

struct StackHeap {
  uint64_t inuse_objects = 0;
  uint64_t inuse_space = 0;
  uint64_t peak_space = 0;
  // Freed or reallocated by the thread that allocated them, before its next allocation.
  uint64_t temp_objects = 0;
};

struct StackSizeCount {
  StackId stack = 0;
  uint32_t size_class = 0;  // 0 for no bytes, and otherwise for up to 2 ^ (size_class - 1).
  uint64_t objects = 0;
  uint64_t bytes = 0;
};

struct StackHolding {
  StackId stack = 0;
  uint64_t bytes = 0;
};

struct StackRetention {
  StackId stack = 0;
  int64_t growth = 0;  // Both are as in Retention.
  int64_t mean_age_ns = 0;
};

// The middle and the end of a recording, by the clock of its heap events.
struct ReportTimes {
  int64_t half_ns = 0;
  int64_t end_ns = 0;
};

struct LedgerReport {
  std::vector<StackHeap> stacks;  // By StackId.
  std::vector<StackSizeCount> sizes;
  std::vector<StackRetention> retentions;
  Timeline timeline;  // Its snapshots have no holdings.
  // For each snapshot, the holdings that have changed since the last detailed one. If a stack
  // appears twice, the later entry counts.
  std::vector<std::vector<StackHolding>> changes;
  uint64_t untracked_blocks = 0;      // Past the budget, or of 4 TiB and more.
  uint64_t undetailed_snapshots = 0;  // Detailed ones that lost their holdings to the budget.
};

// Gives nothing for a stack that the profile leaves out.
using SampleOfStack = std::function<std::optional<SampleId>(StackId)>;

void AppendSizes(const LedgerReport& report, const SampleOfStack& sample_of,
                 std::vector<SizeCount>& sizes);
Timeline TimelineWithHoldings(const LedgerReport& report, const SampleOfStack& sample_of);

}  // namespace profd
