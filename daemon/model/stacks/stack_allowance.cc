#include "daemon/model/stacks/stack_allowance.h"

#include <algorithm>

namespace profd {
namespace {

constexpr uint64_t kLeastReserve = 32 << 10;
constexpr uint64_t kGrantStep = 16 << 10;

uint64_t WithReserve(uint64_t spent) { return spent + spent / 7 + kLeastReserve; }

}  // namespace

StackDetail StackAllowance::AffordableDetail() {
  const uint64_t used = spent();
  if (WithReserve(used) <= granted_.load(std::memory_order_relaxed)) return StackDetail::kFull;
  const std::lock_guard lock(mutex_);
  if (charge_.TrySet(WithReserve(used) + kGrantStep)) {
    granted_ = charge_.bytes();
    return StackDetail::kFull;
  }
  const uint64_t granted = granted_;
  if (used >= granted) {
    charge_.Set(used);
    return used - granted < kOverdraftForLeaves ? StackDetail::kLeaf : StackDetail::kNone;
  }
  const uint64_t reserve = (granted + 7 * kLeastReserve) / 8;
  const uint64_t left = granted - used;
  if (left > reserve / 2) return StackDetail::kFolded;
  return left > reserve / 8 ? StackDetail::kCut : StackDetail::kLeaf;
}

void StackAllowance::Refund(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const uint64_t used = spent_ -= bytes;
  granted_ = std::min(granted_.load(), WithReserve(used) + kGrantStep);
  charge_.Set(std::max(granted_.load(), used));
}

}  // namespace profd
