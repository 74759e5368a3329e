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

  // Comes before the thread's counts.
  virtual void NoteThread(int32_t tid) = 0;
  // Those that were done since the last call, in order.
  virtual std::vector<ChannelRename> TakeRenames() { return {}; }
  // `unloads` counts those before the stack was seen.
  virtual StackId Intern(const RawStack& stack, uint64_t unloads) = 0;
  // Negative in sampled mode when an estimate is revised.
  virtual void Count(ThreadKey thread, StackId stack, int64_t calls, int64_t bytes) = 0;
  virtual void Apply(std::span<const HeapEvent> events) = 0;
};

}  // namespace profd
