#include "daemon/base/memory_budget.h"

#include <algorithm>
#include <utility>

#include "bpf/shared.h"

namespace profd {
namespace {

// The daemon's code, its BPF maps and an idle worker.
constexpr uint64_t kFixedMemory = uint64_t{64} << 20;
constexpr uint64_t kLeastCapacity = uint64_t{8} << 20;
// Building and encoding a report takes up to this many bytes for each that it copies.
constexpr uint64_t kReportBytesPerByte = 2;

// A fifth is left for the workers, and for what is too small or too brief to be charged.
uint64_t CapacityWithin(uint64_t limit) {
  return std::max((limit - std::min(limit, kFixedMemory)) / 5 * 4, kLeastCapacity);
}

uint64_t Remainder(uint64_t whole, uint64_t taken) { return whole - std::min(whole, taken); }

}  // namespace

std::shared_ptr<RecordingBudget> MemoryBudget::OpenRecording(uid_t owner) {
  return std::make_shared<RecordingBudget>(*this, owner);
}

void MemoryBudget::SetUncharged(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  uncharged_ = bytes;
}

uint64_t MemoryBudget::Capacity() const { return CapacityWithin(limit()); }

uint64_t MemoryBudget::Committed() const {
  const std::lock_guard lock(mutex_);
  uint64_t sum = 0;
  for (const RecordingBudget* recording : recordings_) {
    for (size_t account = 0; account < kMemoryAccounts; ++account) sum += recording->Cost(account);
  }
  return sum;
}

// Whether the account may hold what it now does.
bool MemoryBudget::Allows(const RecordingBudget& recording, MemoryAccount account) const {
  const uint64_t capacity = CapacityWithin(limit_);
  const uint64_t guarantee = capacity / 8 / PROFD_MAX_RECORDINGS / kMemoryAccounts;
  const uint64_t overflow = Remainder(uncharged_, Remainder(limit_, capacity));
  const uint64_t pool = Remainder(capacity / 8 * 7, overflow);
  const uint64_t wanted = Remainder(recording.Cost(static_cast<size_t>(account)), guarantee);

  // What all other accounts have borrowed.
  uint64_t by_recording = 0;
  uint64_t by_user = 0;
  uint64_t by_other_users = 0;
  for (const RecordingBudget* other : recordings_) {
    for (size_t index = 0; index < kMemoryAccounts; ++index) {
      if (other == &recording && index == static_cast<size_t>(account)) continue;
      const uint64_t borrowed = Remainder(other->Cost(index), guarantee);
      (other->owner_ == recording.owner_ ? by_user : by_other_users) += borrowed;
      if (other == &recording) by_recording += borrowed;
    }
  }
  const uint64_t left_to_user = Remainder(Remainder(pool, by_other_users) / 8 * 7, by_user);
  const uint64_t left_to_recording = Remainder(pool / 4 * 3, by_recording);
  return wanted <= std::min(left_to_user, left_to_recording) / 5 * 4;
}

RecordingBudget::RecordingBudget(MemoryBudget& budget, uid_t owner)
    : budget_(budget), owner_(owner) {
  const std::lock_guard lock(budget_.mutex_);
  budget_.recordings_.push_back(this);
}

RecordingBudget::~RecordingBudget() {
  const std::lock_guard lock(budget_.mutex_);
  std::erase(budget_.recordings_, this);
}

uint64_t RecordingBudget::Used(MemoryAccount account) const {
  const std::lock_guard lock(budget_.mutex_);
  return usage_[static_cast<size_t>(account)].now;
}

uint64_t RecordingBudget::Cost(size_t account) const {
  const bool is_reported = account <= static_cast<size_t>(MemoryAccount::kSnapshots);
  return usage_[account].now + (is_reported ? usage_[account].most * kReportBytesPerByte : 0);
}

bool RecordingBudget::Change(MemoryAccount account, uint64_t from, uint64_t to, bool force) {
  const std::lock_guard lock(budget_.mutex_);
  Usage& usage = usage_[static_cast<size_t>(account)];
  const Usage before = usage;
  usage.now += to - from;
  usage.most = std::max(usage.most, usage.now);
  if (force || to < from || budget_.Allows(*this, account)) return true;
  usage = before;
  return false;
}

MemoryCharge& MemoryCharge::operator=(MemoryCharge&& other) noexcept {
  MemoryCharge(std::move(other)).Swap(*this);
  return *this;
}

void MemoryCharge::Swap(MemoryCharge& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(account_, other.account_);
  std::swap(bytes_, other.bytes_);
}

}  // namespace profd
