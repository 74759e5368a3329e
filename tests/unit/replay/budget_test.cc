// Past its budget a recording gives up detail, and nothing else suffers.

#include <random>

#include "tests/unit/replay/replay.h"

namespace profd::test {
namespace {

// Samples new stacks until the report says that the budget is spent. Gives their leaves.
Sums SpendBudget(Replay& replay, FakeProcess& process) {
  std::mt19937 random(1);
  Sums leaves;
  for (int round = 0; round < 20; round++) {
    // More at once would fill the queue instead.
    for (int i = 0; i < 200; i++) {
      std::string stack(300, 0);
      for (char& letter : stack) letter = static_cast<char>('A' + random() % 24);
      process.Sample(stack);
      leaves[{stack.back()}]++;
    }
    if (replay.Report(process).Warns(warning_code::kStacksOverBudget)) break;
  }
  return leaves;
}

TEST_CASE("past the budget, stacks keep their leaves, and other metrics and recordings are whole") {
  Replay replay(/*memory_limit=*/0);
  FakeProcess& earlier = replay.Start();
  FakeProcess& greedy = replay.Start(kAllMetrics);
  const Sums leaves = SpendBudget(replay, greedy);
  greedy.Allocate("ABCDEFGH", 0x1000, 24);
  REQUIRE(greedy.Call("ABCDEFGZ"));

  const Replayed report = replay.Report(greedy);
  INFO(report.Warnings());
  CHECK(report.Warns(warning_code::kStacksOverBudget));
  CHECK(report.Leaves("samples") == leaves);
  CHECK(report.Stacks("inuse_space") == Sums{{"ABCDEFGH", 24}});
  CHECK(report.AccuracyOf("inuse_space") == Accuracy::kExact);
  CHECK(report.Stacks("calls") == Sums{{"ABCDEFGZ", 1}});

  for (FakeProcess* process : {&earlier, &replay.Start()}) {
    process->Sample("ABCDEFGHIJKLMNOP");
    const Replayed unharmed = replay.Report(*process);
    CHECK(unharmed.Stacks("samples") == Sums{{"ABCDEFGHIJKLMNOP", 1}});
    CHECK(unharmed.Warnings() == "");
  }
}

TEST_CASE("past the budget, live blocks are not followed, but calls and bytes are exact") {
  constexpr int64_t kRounds = 100;
  constexpr int64_t kBlocks = 3000;
  Replay replay(/*memory_limit=*/0);
  // This leaves the blocks less room, so that fewer are needed.
  SpendBudget(replay, replay.Start());
  FakeProcess& process = replay.Start(kAllMetrics);
  int64_t made = 0;
  for (int round = 0; round < kRounds; round++) {
    for (int i = 0; i < kBlocks; i++) process.Allocate("AB", 0x1000 + (made++ << 16), 24);
    if (replay.Report(process).Warns(warning_code::kBlocksOverBudget)) break;
  }
  process.Sample("AC");

  const Replayed report = replay.Report(process);
  INFO(report.Warnings());
  CHECK(report.Warns(warning_code::kBlocksOverBudget));
  CHECK(report.Stacks("alloc_space") == Sums{{"AB", made * 24}});
  CHECK(report.AccuracyOf("alloc_space") == Accuracy::kExact);
  CHECK(report.AccuracyOf("inuse_space") == Accuracy::kPartial);
  CHECK(report.Total("inuse_space") < made * 24);
  CHECK(report.Stacks("samples") == Sums{{"AC", 1}});
}

}  // namespace
}  // namespace profd::test
