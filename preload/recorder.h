#pragma once

// What the hooks do with a call once they know that it is the program's own.

#include <atomic>
#include <cstdint>

#include "preload/channel.h"
#include "preload/lane.h"
#include "preload/sampling.h"
#include "preload/system.h"
#include "preload/thread_stack.h"

namespace profd::preload {

// A value of the gate, stored so that zeroed memory equals none that the gate takes.
class SavedGate {
 public:
  void Set(uint64_t gate) { inverted_ = ~gate; }
  uint64_t Get() const { return ~inverted_; }

 private:
  uint64_t inverted_ = 0;
};

// An injected library keeps this in spare bytes of the thread's control block. So it is small, it
// starts as zeros, and a new thread may find what an ended one left.
struct ThreadState {
  SavedGate sampled_gate;  // The same as `gate`, in sampled mode only.
  SavedGate gate;          // The session that the next eight fields belong to.
  channel::Mode mode = channel::Mode::kOff;
  channel::Layout layout;
  channel::Header* region = nullptr;
  BlockSet* sampled_blocks = nullptr;
  Lane* lane = nullptr;
  Lane* quick_lane = nullptr;  // The same, unless each event needs more than its own record.
  channel::Totals* totals = nullptr;
  int64_t until_sample = 0;  // In bytes; 0 while there is no lane.

  uintptr_t allocator_frame = 0;  // The hook that is calling the allocator, if any.
  uint64_t aligned_new_size = 0;  // One more than what the aligned new under way was asked for.
  Lane* held_lane = nullptr;
  uint64_t sample_bytes = 0;
  uint64_t random = 0;
  ThreadStack stack;
  int32_t id = 0;
  // Whoever calls malloc now serves the hooked call, as libc's strdup does an interposed one.
  bool in_wrapper = false;
  bool stack_depths = false;
  bool exiting = false;
  // An allocation during kRecording comes from a signal handler, and cannot use the lane. One
  // during kInternal is the library's own, and is not recorded.
  enum : uint8_t { kOutside, kRecording, kInternal } activity = kOutside;
};
constinit inline thread_local ThreadState this_thread;

inline void SetActivity(decltype(ThreadState::activity) activity) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.activity = activity;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

inline bool IsInSession() {
  return control.process.gate.load(std::memory_order_relaxed) == this_thread.gate.Get();
}

// Call once, before the rest.
void PrepareRecorder();

channel::Mode JoinSession();
inline channel::Mode CurrentMode() { return IsInSession() ? this_thread.mode : JoinSession(); }

// Needs a CurrentMode other than kOff.
inline bool AwaitsObjectHooks() {
  return this_thread.region->objects.load(std::memory_order_relaxed) ==
         channel::ObjectCounting::kWanted;
}

// Call before a seccomp filter is installed. Sets up the thread now, and makes no system call
// later.
void EnterSandbox();

// These need a CurrentMode other than kOff. `caller` is the hook's frame.
void RecordAllocationSlowly(channel::Record kind, uint64_t block, uint64_t size,
                            FrameRecord caller);
void RecordReleaseSlowly(channel::Record kind, uint64_t block, FrameRecord caller);

// The next two do the same, with the usual case inlined into the hook.
[[gnu::always_inline]] inline void RecordAllocation(channel::Record kind, uint64_t block,
                                                    uint64_t size, FrameRecord caller) {
  if (this_thread.activity == ThreadState::kOutside) [[likely]] {
    SetActivity(ThreadState::kRecording);
    Lane* const lane = this_thread.quick_lane;
    const uint32_t site = lane != nullptr && lane->IsReady()
                              ? lane->KnownSiteOf(caller, this_thread.stack)
                              : WalkMemo::kMiss;
    if (site != WalkMemo::kMiss) [[likely]] {
      lane->ring().WriteEvent(kind, site, block, size);
      return SetActivity(ThreadState::kOutside);
    }
    SetActivity(ThreadState::kOutside);
  }
  RecordAllocationSlowly(kind, block, size, caller);
}

[[gnu::always_inline]] inline void RecordRelease(channel::Record kind, uint64_t block,
                                                 FrameRecord caller) {
  if (this_thread.activity == ThreadState::kOutside) [[likely]] {
    SetActivity(ThreadState::kRecording);
    if (Lane* const lane = this_thread.quick_lane; lane != nullptr && lane->IsReady()) [[likely]] {
      lane->ring().WriteEvent(kind, 0, block);
      return SetActivity(ThreadState::kOutside);
    }
    SetActivity(ThreadState::kOutside);
  }
  RecordReleaseSlowly(kind, block, caller);
}

// Tells the daemon that the program has allocated through a function that cannot be counted.
void RecordUncounted(const char* function);

// And these need kSampled.
void RecordSampleIfDue(uint64_t block, uint64_t size, FrameRecord caller);
void RecordFreeIfSampled(uint64_t block, FrameRecord caller);

inline BlockSet& SampledBlocks() { return *this_thread.sampled_blocks; }

// Only the lane's own thread writes these, so they need no lock prefix.
inline void AddAlone(channel::Totals& totals, uint64_t size) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  totals.calls.store(totals.calls.load(kRelaxed) + 1, kRelaxed);
  totals.bytes.store(totals.bytes.load(kRelaxed) + size, kRelaxed);
}

inline void SampleAllocation(uint64_t block, uint64_t size, FrameRecord caller) {
  const auto left = static_cast<int64_t>(this_thread.until_sample - channel::SampledSize(size));
  if (left < 0) [[unlikely]] {
    RecordSampleIfDue(block, size, caller);
    return;
  }
  this_thread.until_sample = left;
  AddAlone(*this_thread.totals, size);
}

}  // namespace profd::preload
