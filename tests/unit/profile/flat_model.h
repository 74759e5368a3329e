#pragma once

// The plain way to compute a view: spell out every stack. The tree's algorithms must agree with it.

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "tests/unit/profile/sketch.h"

namespace profd::test {

// Outermost first.
inline std::vector<LocationId> FlatStack(const Profile& profile, SampleId id) {
  std::vector<LocationId> stack;
  for (const LocationId at : profile.Stack(profile.samples[id].node)) stack.push_back(at);
  std::ranges::reverse(stack);
  return stack;
}

// Outermost first.
inline std::vector<RowId> FlatPath(const RowIndex& index, SampleId id) {
  const std::vector<LocationId> stack = FlatStack(index.profile(), id);
  if (stack.empty() || !index.depends_on_stack()) return {index.LeafRow(id)};
  std::vector<RowId> path;
  for (const LocationId at : stack) {
    path.insert(path.end(), index.RowsAt(at).rbegin(), index.RowsAt(at).rend());
  }
  if (index.merges_repeats()) path.erase(std::unique(path.begin(), path.end()), path.end());
  return path;
}

// Has what makes a tree hard: stacks that begin others, empty and repeated ones, unused nodes,
// values that are zero, equal or negative, and names that sort differently with a ';' or a blank
// after them.
inline Profile TangledProfile(uint32_t seed) {
  const std::vector<std::string> frames{"a@@a.c@3",
                                        "a@@a.c@9",
                                        "a b@@a.c@20",
                                        "a:@/lib/libf.so",
                                        "a<int>@/lib/libf.so",
                                        "a@/lib/libf.so",
                                        "b@@b.c@4|a@@a.c@3|a@@a.c@3",
                                        "C::f@@c.c@1|C::g@@c.h@2",
                                        "[unknown]",
                                        "main",
                                        "malloc@/lib/libc.so.6"};
  std::mt19937 random(seed);
  Sketch sketch;
  sketch.builder().AddProcess({200, "app 2"});
  std::vector<std::string> stacks{""};
  for (int i = 0; i < 80; ++i) {
    std::string stack = stacks[random() % stacks.size()];
    for (size_t more = random() % 4; more > 0; --more) {
      stack += (stack.empty() ? "" : ";") + frames[random() % frames.size()];
      stacks.push_back(stack);
    }
    const auto process = static_cast<ProcessId>(random() % 2);
    sketch.OnThread({process, static_cast<int32_t>(1 + random() % 2), "worker"});
    const int64_t least = seed % 3 == 0 ? -1 : 0;
    sketch.Add(stack, {{"cpu", least + static_cast<int64_t>(random() % 4)},
                       {"calls", static_cast<int64_t>(random() % 2)}});
  }
  Profile profile = sketch.Finish();
  for (Sample& sample : profile.samples) {
    if (random() % 8 == 0) sample.node = profile.nodes[sample.node].parent;
  }
  return profile;
}

// Calls `check(profile, key)` for many profiles and every kind of row.
void ForTangledProfiles(auto check) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    const Profile profile = TangledProfile(seed);
    for (int kind = 0; kind <= static_cast<int>(RowKind::kLabel); ++kind) {
      INFO("seed ", seed, ", kind of row ", kind);
      check(profile, RowKey{static_cast<RowKind>(kind)});
    }
  }
}

}  // namespace profd::test
