#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "bpf/shared.h"
#include "daemon/base/memory_budget.h"
#include "daemon/model/heap/ledger_report.h"

namespace profd {

struct MappedRange {
  uint64_t start = 0;
  uint64_t end = 0;
  StackId stack = 0;
  int64_t born_ns = 0;  // By Now().
  bool is_thread_stack = false;
  bool is_break = false;
  bool is_older = false;  // It was found in /proc, and no call of the recording made it.
};

// Which stack mapped each range of one process. The kernel merges neighbouring mappings, so /proc
// cannot say. Not thread-safe.
class MappingLedger {
 public:
  using Ranges = std::map<uint64_t /*start*/, MappedRange>;
  // Told of each range that is added (no `from`), removed (no `to`) or cut down.
  using Listener = std::function<void(const MappedRange* from, const MappedRange* to)>;

  explicit MappingLedger(MemoryCharge charge = {}, Listener listener = {})
      : charge_(std::move(charge)), listener_(std::move(listener)) {}

  void AddOlder(const MappedRange& range);
  // Gives the number of bytes that the call has mapped.
  uint64_t Apply(const mapping_event& event, StackId stack);

  const Ranges& ranges() const { return ranges_; }
  Ranges::const_iterator FirstEndingAfter(uint64_t address) const;
  uint64_t untracked_ranges() const { return untracked_; }  // For want of memory.

 private:
  void Map(const MappedRange& range, bool is_fixed);
  void Unmap(uint64_t start, uint64_t end);
  void Erase(uint64_t start, uint64_t end);
  void Insert(const MappedRange& range);
  uint64_t MoveBreak(MappedRange heap);

  Ranges ranges_;
  // Ranges that were given out again before their unmapping was reported.
  Ranges overtaken_;
  std::optional<uint64_t> break_;
  uint64_t untracked_ = 0;
  MemoryCharge charge_;
  Listener listener_;
};

}  // namespace profd
