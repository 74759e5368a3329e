#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "daemon/report/columns.h"
#include "daemon/report/recorded.h"
#include "daemon/report/stack_shaper.h"
#include "profile/builder.h"

namespace profd {

// A process's sizes and snapshots. They are the largest part of a profile, so they are written
// last, when the recording's stacks have been freed.
struct HeapHistory {
  void WriteTo(Profile& profile) &&;

  ProcessId process = 0;
  LedgerReport ledger;
  std::vector<SampleId> samples;  // By StackId.
};

// Adds one process's figures to the profile.
class ProcessWriter {
 public:
  ProcessWriter(ProfileBuilder& builder, StackShaper& shaper, const Columns& columns,
                const ProcessSnapshot& traced, const Tally::Contents& tally);

  void WriteCount(count_kind kind, ThreadKey thread, StackId stack, const amount& sum);
  // Call it last, and at most once.
  HeapHistory WriteLedger(LedgerReport ledger);

  // For the writers of other figures.
  ProcessId process() const { return process_; }
  SampleId AddSample(ThreadKey thread, NodeId node);
  void Add(OptionalMetric metric, SampleId sample, uint64_t value);
  ThreadId ThreadOf(ThreadKey key);
  NodeId WholeStack(StackId stack);
  // Nothing for an allocation that --ignore-fn leaves out, as with NodeOf.
  std::optional<SampleId> HeapSample(StackId stack);

 private:
  std::optional<NodeId> NodeOf(count_kind kind, StackId stack);

  ProfileBuilder& builder_;
  StackShaper& shaper_;
  const Columns& columns_;
  const ProcessId process_;
  std::vector<Label> labels_;
  const Tally::Contents& tally_;
  const bool omits_heap_;
  absl::flat_hash_map<ThreadKey, ThreadId> threads_;
  std::vector<NodeId> allocation_nodes_;  // By StackId, as is the next.
  std::vector<SampleId> heap_samples_;
};

}  // namespace profd
