#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "daemon/base/memory_budget.h"
#include "daemon/model/heap/ledger_report.h"
#include "daemon/model/heap/stack_accounts.h"

namespace profd {

// A time since the recording began in 12 bits, to within a millisecond and 0.4%.
uint16_t BirthCode(int64_t time_ns);
int64_t MillisecondsOf(uint16_t birth_code);

// What tells a leak from a cache in a process that runs on: how fast each stack grew over the
// second half of the recording, and how old its blocks are. A report may come at any time, so it
// keeps a few copies of what the stacks held, spread over the later half of the time so far.
class GrowthHistory {
 public:
  GrowthHistory(const StackAccounts& accounts, MemoryCharge charge)
      : accounts_(accounts), charge_(std::move(charge)) {}

  // Call it before each event is applied.
  void SetTime(int64_t time_ns) {
    if (time_ns > time_ns_) Advance(time_ns);
  }
  uint16_t birth_code() const { return birth_code_; }

  void AddBlock(StackId stack, uint16_t born);
  void RemoveBlock(StackId stack, uint16_t born);
  void NoteOlderFree() { ++older_frees_; }

  // `is_live` says that the process has not ended, so that its blocks can still be said to grow.
  void Describe(ReportTimes times, bool is_live, LedgerReport& report) const;

 private:
  // The heap as it was between two events.
  struct Checkpoint {
    int64_t from_ns = 0;
    int64_t until_ns = 0;
    uint64_t older_frees = 0;
    std::vector<StackHolding> holdings;  // By stack.
  };

  void Advance(int64_t time_ns);
  Checkpoint Present(int64_t until_ns) const;

  const StackAccounts& accounts_;
  MemoryCharge charge_;
  std::deque<Checkpoint> checkpoints_;
  std::vector<uint64_t> birth_sums_ms_;  // By stack, of its live blocks.
  int64_t time_ns_ = 0;
  int64_t next_checkpoint_ns_ = 0;
  uint16_t birth_code_ = 0;
  uint64_t older_frees_ = 0;
};

}  // namespace profd
