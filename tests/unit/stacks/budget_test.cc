#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "profile/warning_codes.h"
#include "tests/unit/stacks/rig.h"

namespace profd::test {
namespace {

// The least that a daemon runs with: a metric gets a little over a megabyte.
constexpr uint64_t kTinyLimit = 0;

std::vector<Frame> FramesOf(const Functions& functions) {
  std::vector<Frame> frames;
  for (const int function : functions)
    frames.push_back({uint64_t(function), 0, FrameKind::kNative});
  return frames;
}

bool IsMarker(const Frame& frame) { return frame.kind == FrameKind::kSynthetic; }

bool IsCall(std::span<const Frame> stack, const Frame& caller, const Frame& callee) {
  const std::array call = {caller, callee};
  return std::search(stack.begin(), stack.end(), call.begin(), call.end()) != stack.end();
}

size_t WarningsOverBudget(const Profile& profile, std::string_view metric) {
  return std::ranges::count_if(profile.warnings, [&](const Warning& warning) {
    return warning.Is(warning_code::kStacksOverBudget) &&
           std::ranges::count(warning.metrics, metric) != 0;
  });
}

}  // namespace

TEST_CASE("a shortened stack keeps its leaf, and invents no call") {
  std::mt19937 random(1);
  std::vector<Frame> result;
  for (int round = 0; round < 1000; round++) {
    const std::vector<Frame> stack =
        FramesOf(RandomFunctions(random, 1 + random() % 60, 1 + random() % 80));
    for (const StackDetail detail : {StackDetail::kFolded, StackDetail::kCut, StackDetail::kLeaf}) {
      INFO("round ", round, ", detail ", static_cast<int>(detail));
      const StackDetail kept = Shorten(stack, detail, result);
      REQUIRE(result.back() == stack.back());
      REQUIRE(kept <= detail);
      REQUIRE((kept == StackDetail::kFull) == (result == stack));
      REQUIRE(result.size() <= (detail == StackDetail::kFolded ? stack.size() : 12));
      const auto is_false_call = [&](const Frame& caller, const Frame& callee) {
        return !IsMarker(caller) && !IsMarker(callee) && !IsCall(stack, caller, callee);
      };
      REQUIRE(std::ranges::adjacent_find(result, is_false_call) == result.end());
      const auto is_kept = [&](const Frame& frame) {
        return std::ranges::count(result, frame) > 0;
      };
      REQUIRE((kept > StackDetail::kFolded || std::ranges::all_of(stack, is_kept)));
    }
  }
}

TEST_CASE("at the budget recursion is folded first, which keeps every figure of every function") {
  MemoryBudget budget(kTinyLimit);
  StackRig rig(budget.OpenRecording(0));
  RigProcess& process = rig.AddProcess();
  std::mt19937 random(2);
  std::map<std::string, int64_t> inclusive;
  for (int i = 0; i < 8000; i++) {
    Functions stack = RandomFunctions(random, 40, 2);
    stack[30] = 3 + i % 2;
    process.Count(COUNT_CALLS, stack);
    const NamedStack names = NamesOf(stack);
    for (const std::string& name : std::set(names.begin(), names.end())) inclusive[name]++;
  }
  const Profile profile = rig.Report();
  std::map<std::string, int64_t> reported;
  for (const auto& [names, value] : ValuesOf(profile, kCalls)) {
    for (const std::string& name : std::set(names.begin(), names.end())) reported[name] += value;
  }
  const int64_t folded = reported["[recursion]"];
  reported.erase("[recursion]");
  CHECK(reported == inclusive);
  CHECK(FindMetric(profile, kCalls)->accuracy == Accuracy::kExact);
  REQUIRE(WarningsOverBudget(profile, kCalls) == 1);
  CHECK(profile.warnings[0].text.find(" " + std::to_string(folded) + " calls") !=
        std::string::npos);
}

TEST_CASE("past the budget the leaves stay exact, memory stops growing, and nobody else suffers") {
  MemoryBudget budget(kTinyLimit);
  StackRig rig(budget.OpenRecording(0));
  RigProcess& process = rig.AddProcess();
  std::mt19937 random(3);
  const Functions early = RandomFunctions(random, 30, 100);
  const StackId early_id = process.Count(COUNT_ALLOCATIONS, early);
  std::map<std::string, int64_t> leaves = {{NamesOf(early).back(), 2}};
  const auto flood = [&] {
    for (int i = 0; i < 7000; i++) {
      const Functions stack = RandomFunctions(random, 30, 100);
      process.Count(COUNT_ALLOCATIONS, stack, 1 + i);
      leaves[NamesOf(stack).back()]++;
    }
    return rig.settings.memory->Used(MemoryAccount::kAllocations);
  };
  const uint64_t used = flood();
  CHECK(flood() == used);
  CHECK(budget.Committed() <= budget.Capacity());
  CHECK(process.Count(COUNT_ALLOCATIONS, early) == early_id);

  const Functions late = RandomFunctions(random, 100, 5);
  process.Count(COUNT_SAMPLES, late);
  StackRig other(budget.OpenRecording(0));
  other.AddProcess().Count(COUNT_ALLOCATIONS, late);
  CHECK(ValuesOf(other.Report(), kAllocObjects) == StackValues{{NamesOf(late), 1}});

  const Profile profile = rig.Report();
  CHECK(ValuesOf(profile, kSamples) == StackValues{{NamesOf(late), 1}});
  CHECK(WarningsOverBudget(profile, kSamples) == 0);
  std::map<std::string, int64_t> reported;
  std::set<size_t> depths;
  for (const auto& [names, value] : ValuesOf(profile, kAllocObjects)) {
    reported[names.back()] += value;
    depths.insert(names.size());
  }
  CHECK(reported == leaves);
  CHECK((depths.contains(30) && depths.contains(12) && depths.contains(2)));
  CHECK(WarningsOverBudget(profile, kAllocObjects) == 2);
  CHECK(FindMetric(profile, kAllocObjects)->accuracy == Accuracy::kPartial);
}

TEST_CASE("detail returns when the budget has room again") {
  MemoryBudget budget(uint64_t{1} << 30);
  budget.SetUncharged(budget.limit());
  StackAllowance allowance(MemoryCharge(budget.OpenRecording(0), MemoryAccount::kSamples));
  std::vector<StackDetail> steps = {StackDetail::kFull};
  while (steps.back() != StackDetail::kNone) {
    allowance.Spend(1000);
    const StackDetail detail = allowance.AffordableDetail();
    if (detail != steps.back()) steps.push_back(detail);
  }
  CHECK(steps == std::vector{StackDetail::kFull, StackDetail::kFolded, StackDetail::kCut,
                             StackDetail::kLeaf, StackDetail::kNone});
  budget.SetUncharged(0);
  CHECK(allowance.AffordableDetail() == StackDetail::kFull);
}

TEST_CASE("a callee survives even when other leaves no longer can") {
  MemoryBudget budget(kTinyLimit);
  StackRig rig(budget.OpenRecording(0));
  RigProcess& process = rig.AddProcess();
  for (const count_kind kind : {COUNT_SAMPLES, COUNT_CALLS}) {
    rig.settings.stacks->allowance(kind).Spend(2 * StackAllowance::kOverdraftForLeaves);
    process.Count(kind, {1, 2, kind == COUNT_CALLS ? 3 : 4});
  }
  const Profile profile = rig.Report();
  CHECK(ValuesOf(profile, kCalls) == StackValues{{{"[omitted]", "f3"}, 1}});
  CHECK(ValuesOf(profile, kSamples) == StackValues{{{"[truncated]", "[unknown]"}, 1}});
  CHECK(profile.warnings.at(0).Is(warning_code::kStacksLost));
}

}  // namespace profd::test
