#pragma once

#include <cstdint>
#include <span>

#include "daemon/tally.h"

namespace profd {

// Where a ChannelReader puts what it has read. Thread IDs are as the process sees them.
class ChannelSink {
 public:
  virtual ~ChannelSink() = default;

  // Comes before the thread's counts.
  virtual void NoteThread(int32_t tid) = 0;
  // `unloads` counts those before the stack was seen.
  virtual StackId Intern(const RawStack& stack, uint64_t unloads) = 0;
  // Negative in sampled mode when an estimate is revised.
  virtual void Count(int32_t tid, StackId stack, int64_t calls, int64_t bytes) = 0;
  virtual void Apply(std::span<const HeapEvent> events) = 0;
};

}  // namespace profd
