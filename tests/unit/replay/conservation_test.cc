// Random events under random shortages, against a plain record of what happened.

#include <random>

#include "tests/unit/replay/replay.h"

namespace profd::test {
namespace {

// One recording, and the truth about it.
struct Family {
  FakeProcess* first;
  std::vector<FakeProcess> children;
  std::map<std::string, Sums> truth;                                // By metric.
  std::map<uint64_t, std::pair<std::string, int64_t>> live_blocks;  // Of the first process.
};

class Chaos {
 public:
  Chaos(Replay& replay, uint32_t seed) : replay_(replay), random_(seed) {}

  void Step(Family& family) {
    const size_t choice = Below(100);
    if (choice < 40) return Sample(family);
    if (choice < 60) return Allocate(family);
    if (choice < 70) return Free(family);
    if (choice < 82) return Call(family);
    if (choice < 86) return ForkOrExit(family);
    if (choice < 94) return replay_.kernel().SetRingRoom(kRooms[Below(kRooms.size())]);
    if (choice < 98) return replay_.kernel().count_map().SetFull(Below(3) == 0);
    if (choice < 99) return static_cast<void>(replay_.Report(*family.first));
    replay_.SkipTime(2 * kSecond);
  }

 private:
  static constexpr std::array kRooms = {RingRoom::kAll, RingRoom::kAll, RingRoom::kAll,
                                        RingRoom::kUrgentOnly, RingRoom::kNone};

  size_t Below(size_t limit) { return random_() % limit; }

  std::string Stack() {
    std::string stack(1 + Below(4), 0);
    for (char& letter : stack) letter = static_cast<char>('A' + Below(3));
    return stack;
  }

  void Sample(Family& family) {
    const size_t index = Below(family.children.size() + 1);
    FakeProcess& process = index == 0 ? *family.first : family.children[index - 1];
    const std::string stack = Stack();
    const size_t period = 1 + Below(1000);
    Below(4) == 0 ? process.SampleByCopy(stack, period) : process.Sample(stack, period);
    family.truth["samples"][stack]++;
    family.truth["cpu"][stack] += static_cast<int64_t>(period);
  }

  void Allocate(Family& family) {
    const std::string stack = Stack();
    const auto size = static_cast<int64_t>(1 + Below(1000));
    next_address_ += 1024;
    family.first->Allocate(stack, next_address_, size);
    family.truth["alloc_objects"][stack]++;
    family.truth["alloc_space"][stack] += size;
    family.live_blocks[next_address_] = {stack, size};
  }

  void Free(Family& family) {
    if (family.live_blocks.empty()) return;
    const auto block = std::next(family.live_blocks.begin(), Below(family.live_blocks.size()));
    family.first->Free(block->first);
    family.live_blocks.erase(block);
  }

  void Call(Family& family) {
    const std::string callee = Below(2) == 0 ? "Y" : "Z";
    const std::string stack = Stack() + callee;
    REQUIRE(family.first->Call(stack));
    family.truth["calls"][stack]++;
  }

  void ForkOrExit(Family& family) {
    if (!family.children.empty() && Below(2) == 0) {
      family.children.back().Exit();
      family.children.pop_back();
    } else if (auto child = family.first->Fork(replay_.NewPid(), "child")) {
      family.children.push_back(std::move(*child));
    }
  }

  Replay& replay_;
  std::mt19937 random_;
  uint64_t next_address_ = 0x1000;
};

// The total is right, no stack has more than its due, and any that has less makes the metric
// partial.
void CheckConserved(const Replayed& report, const std::string& metric, Sums truth) {
  INFO(metric);
  int64_t total = 0;
  for (const auto& entry : truth) total += entry.second;
  CHECK(report.Total(metric) == total);
  const Sums reported = report.Stacks(metric);
  CHECK((reported == truth || report.AccuracyOf(metric) == Accuracy::kPartial));
  for (const auto& entry : reported) {
    if (!entry.first.starts_with('['))
      CHECK_MESSAGE(entry.second <= truth[entry.first], entry.first);
  }
}

void CheckFamily(const Replayed& report, Family& family) {
  INFO(report.Warnings());
  for (const auto& [metric, truth] : family.truth) CheckConserved(report, metric, truth);
  Sums callees;
  for (const auto& [stack, count] : family.truth["calls"]) callees[{stack.back()}] += count;
  CHECK(report.Leaves("calls") == callees);
  Sums in_use;
  for (const auto& [address, block] : family.live_blocks) in_use[block.first] += block.second;
  CHECK((report.Stacks("inuse_space") == in_use ||
         report.AccuracyOf("inuse_space") == Accuracy::kPartial));
}

TEST_CASE("totals are conserved, whatever is lost") {
  for (uint32_t seed = 1; seed <= 8; seed++) {
    INFO("seed ", seed);
    Replay replay;
    std::array<Family, 2> families{{{&replay.Start(kAllMetrics)}, {&replay.Start(kAllMetrics)}}};
    Chaos chaos(replay, seed);
    for (size_t step = 0; step < 600; step++) chaos.Step(families.at(step % 2));
    for (Family& family : families) {
      CheckFamily(replay.Report(*family.first), family);
      replay.Detach(*family.first);
      CheckFamily(replay.Report(*family.first), family);
    }
  }
}

}  // namespace
}  // namespace profd::test
