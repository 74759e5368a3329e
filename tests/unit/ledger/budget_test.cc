#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <unordered_map>

#include "common/clock.h"
#include "daemon/model/heap/address_table.h"
#include "tests/unit/ledger/events.h"

namespace profd::test {
namespace {

constexpr uint64_t kTinyLimit = 1;

uint64_t HeldBy(const Snapshot& snapshot) {
  uint64_t bytes = 0;
  for (const Holding& holding : snapshot.holdings) bytes += holding.bytes;
  return bytes;
}

}  // namespace

TEST_CASE("the address table agrees with a map while it grows, with and without a budget") {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    MemoryBudget budget(kTinyLimit);
    const auto recording = seed == 0 ? budget.OpenRecording(0) : nullptr;
    AddressTable table({recording, MemoryAccount::kLiveBlocks});
    std::unordered_map<uint64_t, uint64_t> map;
    std::mt19937_64 random(seed);
    const uint64_t steps = seed == 0 ? 600'000 : 50'000;
    uint64_t refusals = 0;
    uint64_t mistakes = 0;
    for (uint64_t step = 1; step <= steps; ++step) {
      const uint64_t address = (1 + random() % (2 * step)) << (seed * 12);
      const auto known = map.find(address);
      const auto expected = known == map.end() ? std::nullopt : std::optional(known->second);
      if (random() % 4 == 0) {
        mistakes += table.Take(address) != expected ? 1 : 0;
        map.erase(address);
      } else if (table.MakeRoom()) {
        mistakes += table.Put(address, step) != expected ? 1 : 0;
        map[address] = step;
      } else {
        ++refusals;
      }
    }
    CHECK(table.size() == map.size());
    for (const auto& [address, value] : map) mistakes += table.Take(address) != value ? 1 : 0;
    CHECK(mistakes == 0);
    CHECK((refusals > 0) == (seed == 0));
  }
}

TEST_CASE("past the budget, blocks are counted as untracked and sizes stay right") {
  constexpr uint64_t kBlocks = 400'000;
  uint64_t size = 8;
  SUBCASE("small blocks") {}
  SUBCASE("blocks too large for a slot") { size = 1 << 20; }
  MemoryBudget budget(kTinyLimit);
  const auto recording = budget.OpenRecording(0);
  Events events;
  for (uint64_t i = 1; i <= kBlocks; ++i) events.push_back(Malloc(i, size));
  events.push_back(Free(kBlocks));
  Ledger ledger({}, nullptr, recording);
  ledger.Apply(events);
  const LedgerReport report = ledger.Report();
  CHECK(report.untracked_blocks > 0);
  CHECK(report.stacks[0].inuse_objects > kBlocks / 10);
  CHECK(report.stacks[0].inuse_objects + report.untracked_blocks == kBlocks);
  CHECK(report.sizes.at(0).objects == kBlocks);
  CHECK(recording->Used(MemoryAccount::kLiveBlocks) >= report.stacks[0].inuse_objects * 16);
  CHECK(budget.Committed() <= budget.Capacity());

  ledger.Apply(Events{Free(1), Malloc(1, size)});
  CHECK(ledger.Report().untracked_blocks == report.untracked_blocks);
  ledger.Close();
  CHECK(recording->Used(MemoryAccount::kLiveBlocks) == 0);
}

TEST_CASE("past the budget, earlier snapshots lose their holdings and the others stay right") {
  constexpr StackId kStacks = 4000;
  MemoryBudget budget(kTinyLimit);
  Events events;
  for (uint64_t i = 1; i <= 40'000; ++i) {
    events.push_back(Malloc(i, 16, 8 + i % kStacks));
    events.back().time_ns = static_cast<int64_t>(i) * kMillisecond;
  }
  events.push_back(Free(1));
  const TimelineOptions options{.detailed_freq = 1};
  const LedgerReport whole = Replay(events, options);
  const LedgerReport report = Replay(events, options, budget.OpenRecording(0));
  CHECK(whole.undetailed_snapshots == 0);
  CHECK(report.undetailed_snapshots > 0);
  const std::vector<Snapshot>& snapshots = report.timeline.snapshots;
  CHECK(snapshots.size() == whole.timeline.snapshots.size());
  CHECK(std::ranges::count(snapshots, SnapshotKind::kPeak, &Snapshot::kind) == 1);
  CHECK(std::ranges::count(snapshots, SnapshotKind::kDetailed, &Snapshot::kind) > 0);
  for (const Snapshot& snapshot : snapshots) {
    if (snapshot.kind != SnapshotKind::kEmpty) CHECK(HeldBy(snapshot) == snapshot.useful_bytes);
  }
  CHECK(budget.Committed() == 0);
}

}  // namespace profd::test
