#include "daemon/base/memory_budget.h"

#include <doctest/doctest.h>

#include <chrono>
#include <future>
#include <random>
#include <vector>

namespace profd::test {
namespace {

constexpr uint64_t kMegabyte = uint64_t{1} << 20;
constexpr uint64_t kServiceLimit = 2048 * kMegabyte;

MemoryCharge TakeAll(const std::shared_ptr<RecordingBudget>& recording, MemoryAccount account) {
  MemoryCharge charge(recording, account);
  for (uint64_t step = kServiceLimit; step >= 4096;) {
    if (!charge.TryAdd(step)) step /= 2;
  }
  return charge;
}

void TakeAllAccounts(const std::shared_ptr<RecordingBudget>& recording,
                     std::vector<MemoryCharge>& held) {
  for (size_t account = 0; account < kMemoryAccounts; ++account) {
    held.push_back(TakeAll(recording, static_cast<MemoryAccount>(account)));
  }
}

}  // namespace

TEST_CASE("one recording of the service has room for 30 million blocks, and then for stacks") {
  MemoryBudget budget(kServiceLimit);
  const auto recording = budget.OpenRecording(0);
  const MemoryCharge blocks = TakeAll(recording, MemoryAccount::kLiveBlocks);
  CHECK(blocks.bytes() > 650 * kMegabyte);
  CHECK(TakeAll(recording, MemoryAccount::kSamples).bytes() > 50 * kMegabyte);
}

TEST_CASE("a greedy recording leaves room for another, and a greedy user for another") {
  MemoryBudget budget(kServiceLimit);
  std::vector<MemoryCharge> held;
  TakeAllAccounts(budget.OpenRecording(1), held);
  CHECK(TakeAll(budget.OpenRecording(1), MemoryAccount::kLiveBlocks).bytes() > 128 * kMegabyte);
  for (int i = 0; i < 7; ++i) TakeAllAccounts(budget.OpenRecording(1), held);
  CHECK(TakeAll(budget.OpenRecording(2), MemoryAccount::kLiveBlocks).bytes() > 100 * kMegabyte);
}

TEST_CASE("every account of 64 greedy recordings gets its guarantee, within the capacity") {
  MemoryBudget budget(kServiceLimit);
  std::vector<MemoryCharge> held;
  for (uid_t user = 0; user < 64; ++user) TakeAllAccounts(budget.OpenRecording(user), held);
  for (const MemoryCharge& charge : held) CHECK(charge.bytes() > 128 * 1024);
  CHECK(budget.Committed() <= budget.Capacity());
  held.clear();
  CHECK(budget.Committed() == 0);
}

TEST_CASE("charges from many threads stay within the capacity, and all come back") {
  MemoryBudget budget(256 * kMegabyte);
  const auto shared = budget.OpenRecording(0);
  const auto spend = [&](uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<MemoryCharge> held(8);
    bool within = true;
    for (int step = 0; step < 2000; ++step) {
      MemoryCharge& charge = held[random() % held.size()];
      if (random() % 8 == 0) {
        charge = {random() % 2 == 0 ? shared : budget.OpenRecording(random() % 3),
                  static_cast<MemoryAccount>(random() % kMemoryAccounts)};
      }
      const uint64_t before = charge.bytes();
      const uint64_t wanted = random() % (32 * kMegabyte);
      const bool granted = charge.TrySet(wanted);
      within = within && charge.bytes() == (granted ? wanted : before) &&
               (granted || wanted > before) && budget.Committed() <= budget.Capacity();
    }
    return within;
  };
  std::vector<std::future<bool>> threads;
  for (uint32_t seed = 0; seed < 4; ++seed) {
    threads.push_back(std::async(std::launch::async, spend, seed));
  }
  for (std::future<bool>& thread : threads) CHECK(thread.get());
  for (size_t account = 0; account < kMemoryAccounts; ++account) {
    CHECK(shared->Used(static_cast<MemoryAccount>(account)) == 0);
  }
}

TEST_CASE("uncharged memory comes out of the pool once it passes its own room") {
  MemoryBudget budget(kServiceLimit);
  const auto room = [&] {
    return TakeAll(budget.OpenRecording(0), MemoryAccount::kLiveBlocks).bytes();
  };
  const uint64_t usual = room();
  budget.SetUncharged(kServiceLimit - budget.Capacity());
  CHECK(room() == usual);
  budget.SetUncharged(1500 * kMegabyte);
  CHECK(room() + 1500 * kMegabyte < kServiceLimit);
  budget.SetUncharged(2 * kServiceLimit);
  CHECK(room() > 128 * 1024);
  CHECK(room() < kMegabyte);
}

TEST_CASE("the room for a report outlasts the recording's stacks") {
  MemoryBudget budget(kServiceLimit);
  auto recording = budget.OpenRecording(0);
  MemoryCharge(recording, MemoryAccount::kAllocations).Set(kMegabyte);
  CHECK(budget.Committed() >= kMegabyte);
  recording.reset();
  CHECK(budget.Committed() == 0);
}

TEST_CASE("a report waits for those of its own recording only") {
  MemoryBudget budget(kServiceLimit);
  const auto busy = budget.OpenRecording(0);
  const auto other = budget.OpenRecording(0);
  const auto report = [](const std::shared_ptr<RecordingBudget>& recording) {
    return std::async(std::launch::async,
                      [recording] { const auto turn = recording->AdmitReport(); });
  };
  auto turn = busy->AdmitReport();
  auto second = report(busy);
  report(other).get();
  CHECK(second.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
  turn.unlock();
  second.get();
}

}  // namespace profd::test
