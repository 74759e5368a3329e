#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "daemon/base/memory_budget.h"
#include "daemon/model/stacks/stack_detail.h"

namespace profd {

// What one metric's stacks and counts take of a recording's budget. Shortened stacks need room too,
// so it always holds a reserve beyond what is spent. Once the budget refuses more, the reserve is
// used up on ever shorter stacks. Thread-safe.
class StackAllowance {
 public:
  // Leaves may overdraw the budget by this much, which is room for tens of thousands. There must be
  // an end, since a hostile process can invent leaves.
  static constexpr uint64_t kOverdraftForLeaves = uint64_t{16} << 20;

  explicit StackAllowance(MemoryCharge charge) : charge_(std::move(charge)) {}

  // For the next new stack. It rises again if the budget has more to give.
  StackDetail AffordableDetail();
  void Spend(uint64_t bytes) { spent_.fetch_add(bytes, std::memory_order_relaxed); }
  void Refund(uint64_t bytes);
  uint64_t spent() const { return spent_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> spent_ = 0;
  std::atomic<uint64_t> granted_ = 0;  // Changes under the lock. An overdraft is not part of it.
  std::mutex mutex_;
  MemoryCharge charge_;
};

}  // namespace profd
