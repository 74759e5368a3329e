#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "daemon/model/stacks/raw_stack.h"
#include "daemon/model/tally.h"

namespace profd {

struct ChannelRename {
  uint32_t stamp = 0;  // Of the first event that has the new name.
  int32_t tid = 0;
  ThreadKey key = 0;  // Stands for the thread in its later counts.
};

// Where a ChannelReader puts what it has read. Thread IDs are as the process sees them.
class ChannelSink {
 public:
  virtual ~ChannelSink() = default;

  // Is called before the thread's first count.
  virtual void NoteThread(int32_t tid) = 0;
  // The renames of threads since the last call, in order.
  virtual std::vector<ChannelRename> TakeRenames() { return {}; }
  virtual StackId Intern(const RawStack& stack) = 0;
  virtual void Describe(const script_part& /*part*/) {}
  // In sampled mode the amounts are negative when an estimate is revised downward.
  virtual void Count(ThreadKey thread, StackId stack, int64_t calls, int64_t bytes) = 0;
  virtual void Apply(std::span<const HeapEvent> events) = 0;
};

}  // namespace profd
