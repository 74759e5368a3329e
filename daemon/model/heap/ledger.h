#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/record_options.h"
#include "daemon/base/memory_budget.h"
#include "daemon/model/heap/ledger_report.h"

namespace profd {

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

struct BlockPlace {
  uint64_t address = 0;
  uint64_t size = 0;
  StackId stack = 0;
};

// One process's live blocks, peak and timeline, from its heap events in order. Calls and bytes
// are summed by the source of the events instead. Any sequence of events is safe: they come from
// an untrusted process. Not thread-safe.
//
// At the budget, new blocks go untracked and earlier snapshots lose their holdings; the report
// counts both. A stack's figures are never refused, but are charged to the account that whoever
// numbers the stacks draws on, so that it numbers fewer.
class Ledger {
 public:
  static constexpr StackId kMaxStacks = (1U << 24) - 1;

  // `is_ignored` is asked once per stack: --ignore-fn. Such blocks count in no figure but their
  // own number, and stay ignored through realloc. The options have passed Validate.
  // `follows_growth` is for a process that was running already, whose leaks no exit will show.
  Ledger(const TimelineOptions& options, std::function<bool(StackId)> is_ignored,
         const std::shared_ptr<RecordingBudget>& budget = nullptr, bool follows_growth = false);
  ~Ledger();

  void Apply(std::span<const HeapEvent> events);
  // Gives back the memory of the live blocks. Later events are dropped.
  void Close();
  // The most bytes that were in use at once.
  uint64_t Peak() const;
  uint64_t InUse() const;
  // Nothing once it is closed.
  std::optional<size_t> BlockCount() const;
  // Appends one of `slices` parts of the blocks. One that lives through the calls for all parts is
  // in exactly one, whatever events come between them.
  void ListBlocks(uint64_t slice, uint64_t slices, std::vector<BlockPlace>& blocks) const;
  LedgerReport Report(ReportTimes times = {}) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace profd
