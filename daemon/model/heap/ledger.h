#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common/record_options.h"
#include "profile/profile.h"

namespace profd {

// Numbers one process's stacks densely from 0.
using StackId = uint32_t;

struct HeapEvent {
  enum class Kind : uint8_t {
    kAllocate,
    kFree,
    // A realloc is two events, since another thread may receive the old address in between.
    kReallocBegin,   // `address` is the old block.
    kReallocEnd,     // `address` is the new block, or 0 if the call only freed the old one.
    kReallocFailed,  // The old block stays.
    kThreadExit,
  };

  uint64_t address = 0;
  uint64_t size = 0;
  int64_t time_ns = 0;  // Since the recording began.
  StackId stack = 0;
  int32_t tid = 0;
  uint32_t stack_bytes = 0;  // The thread's stack depth; 0 if unknown.
  Kind kind = Kind::kAllocate;
};

struct StackHeap {
  uint64_t inuse_objects = 0;
  uint64_t inuse_space = 0;
  uint64_t peak_space = 0;
  // Freed or reallocated by the thread that allocated them, before its next allocation.
  uint64_t temp_objects = 0;
};

// Wherever it says SampleId, it holds a StackId.
struct LedgerReport {
  std::vector<StackHeap> stacks;  // By StackId.
  std::vector<SizeCount> sizes;
  Timeline timeline;
  uint64_t untracked_blocks = 0;  // Past the limit on blocks or stacks, or of 4 TiB and more.
};

// One process's live blocks, peak and timeline, from its heap events in order. Calls and bytes
// are summed by the source of the events instead. Any sequence of events is safe: they come from
// an untrusted process. Not thread-safe.
class Ledger {
 public:
  static constexpr uint64_t kMaxBlocks = 50'000'000;
  static constexpr StackId kMaxStacks = 1U << 22;

  // `is_ignored` is asked once per stack: --ignore-fn. Such blocks count in no figure but their
  // own number, and stay ignored through realloc. The options have passed Validate.
  Ledger(const TimelineOptions& options, std::function<bool(StackId)> is_ignored,
         uint64_t max_blocks = kMaxBlocks);
  ~Ledger();

  void Apply(std::span<const HeapEvent> events);
  // No more events will come: gives back the memory of the live blocks.
  void Close();
  LedgerReport Report() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace profd
