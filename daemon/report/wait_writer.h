#pragma once

#include <map>
#include <utility>
#include <vector>

#include "daemon/report/process_writer.h"

namespace profd {

// Writes `wall`, `wait` and `blocking`. A thread's totals are the kernel's, and its samples share
// them out: the sampler itself takes a CPU from the threads that it looks at, which skews samples.
class WaitWriter {
 public:
  WaitWriter(ProfileBuilder& builder, const Columns& columns, int64_t interval_ns)
      : builder_(builder), columns_(columns), interval_ns_(interval_ns) {}

  void Write(ProcessWriter& writer, const Tally::Contents& tally);
  // Call it once all other stacks are in the profile.
  void WriteHolders();
  // Adds the time on the CPU to `wall`, once the finished profile has `cpu`.
  void AddRunningTime(Profile& profile) const;

 private:
  bool IsWellSampled(int64_t time_ns) const;
  SampleId AddWait(ProcessWriter& writer, ThreadKey thread, NodeId node, WaitCause cause,
                   int64_t time_ns);

  ProfileBuilder& builder_;
  const Columns& columns_;
  const int64_t interval_ns_;
  std::vector<Sample> releases_;  // One for each of the profile's lock waits.
  // A process whose threads were merged has only thread 0.
  std::map<std::pair<ProcessId, int32_t>, int64_t> running_ns_;
};

}  // namespace profd
