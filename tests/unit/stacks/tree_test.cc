#include <doctest/doctest.h>

#include <set>
#include <thread>

#include "daemon/sources/kernel/kernel_stack_ids.h"
#include "tests/unit/stacks/rig.h"

namespace profd::test {

TEST_CASE("a report gives back the stacks that went in, with one node for each prefix") {
  for (unsigned seed = 0; seed < 20; seed++) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    StackRig rig;
    for (pid_t pid = 1; pid <= 3; pid++) rig.AddProcess(pid);
    std::array<StackValues, COUNT_KINDS> expected;
    std::set<Functions> prefixes;
    for (int i = 0; i < 300; i++) {
      const Functions stack = RandomFunctions(random, 1 + random() % 8, 2 + seed % 4);
      const auto kind = static_cast<count_kind>(random() % COUNT_KINDS);
      rig.processes[random() % 3]->Count(kind, stack, static_cast<ThreadKey>(1 + random() % 3));
      expected[kind][NamesOf(stack)]++;
      for (auto end = stack.begin(); end != stack.end();) prefixes.emplace(stack.begin(), ++end);
    }
    const Profile profile = rig.Report();
    CHECK(ValuesOf(profile, kSamples) == expected[COUNT_SAMPLES]);
    CHECK(ValuesOf(profile, kAllocObjects) == expected[COUNT_ALLOCATIONS]);
    CHECK(ValuesOf(profile, kCalls) == expected[COUNT_CALLS]);
    CHECK(profile.warnings.empty());
    CHECK(rig.settings.stacks->tree.node_count() == prefixes.size() + 1);
  }
}

TEST_CASE("a stack costs the same whatever the depth of the part that it shares") {
  const auto cost_below = [](size_t depth) {
    StackRig rig;
    RigProcess& process = rig.AddProcess();
    Functions stack(depth, 1);
    process.Count(COUNT_SAMPLES, stack);
    const uint64_t before = rig.settings.stacks->allowance(COUNT_SAMPLES).spent();
    for (stack.back() = 2; stack.back() < 100; stack.back()++) process.Count(COUNT_SAMPLES, stack);
    return rig.settings.stacks->allowance(COUNT_SAMPLES).spent() - before;
  };
  CHECK(cost_below(3) > 0);
  CHECK(cost_below(500) == cost_below(3));
}

TEST_CASE("reports may be made while several processes add to the tree") {
  constexpr int kStacks = 2000;
  StackRig rig;
  for (pid_t pid = 1; pid <= 3; pid++) rig.AddProcess(pid);
  {
    std::vector<std::jthread> sources;
    for (const auto& process : rig.processes) {
      sources.emplace_back([&process] {
        std::mt19937 random(7);
        for (int i = 0; i < kStacks; i++)
          process->Count(COUNT_CALLS, RandomFunctions(random, 9, 3));
      });
    }
    for (int i = 0; i < 5; i++) CHECK(Total(*FindMetric(rig.Report(), kCalls)) <= 3 * kStacks);
  }
  StackValues expected;
  std::mt19937 random(7);
  for (int i = 0; i < kStacks; i++) expected[NamesOf(RandomFunctions(random, 9, 3))] += 3;
  CHECK(ValuesOf(rig.Report(), kCalls) == expected);
}

TEST_CASE("a merged process hands over its counts, and gives back its memory") {
  StackRig rig;
  RigProcess& merged = rig.AddProcess(0);
  uint64_t spent_after_first = 0;
  for (pid_t pid = 1; pid <= 5; pid++) {
    RigProcess& ended = rig.AddProcess(pid);
    ended.Count(COUNT_SAMPLES, {1, 2}, pid);
    ended.Count(COUNT_SAMPLES, {1, 3}, pid);
    ended.traced.tally.Count(COUNT_SAMPLES, pid, Tally::kLostStack, {1, 1});
    merged.traced.tally.AddCountsOf(ended.traced.tally);
    rig.processes.pop_back();
    if (pid == 1) spent_after_first = rig.settings.stacks->allowance(COUNT_SAMPLES).spent();
  }
  CHECK(rig.settings.stacks->allowance(COUNT_SAMPLES).spent() == spent_after_first);
  CHECK(ValuesOf(rig.Report(), kSamples) ==
        StackValues{{{"f1", "f2"}, 5}, {{"f1", "f3"}, 5}, {{"[truncated]", "[unknown]"}, 5}});
}

TEST_CASE("the kernel's ID of a stack is kept for its own era and the next") {
  KernelStackIds ids;
  ids.Add(101, 5, 1);
  ids.Add(102, 5, 2);
  ids.Add(102, 6, 3);
  // A program on another processor may still be in the era before.
  ids.Add(103, 5, 4);
  CHECK(ids.Find(101) == 1);
  CHECK(ids.Find(102) == 3);
  ids.Add(104, 7, 5);
  CHECK(ids.Find(101) == Tally::kLostStack);
  CHECK(ids.Find(103) == 4);
}

}  // namespace profd::test
