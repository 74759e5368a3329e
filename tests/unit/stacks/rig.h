#pragma once

// A recording with no kernel and no worker. Its stacks are of kernel frames, since those get their
// names from a callback: the function at 16 * N is "fN".

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "daemon/model/stacks/stack_interner.h"
#include "daemon/report/recorded.h"
#include "profile/metrics.h"

namespace profd::test {

using Functions = std::vector<int>;                 // From the root.
using NamedStack = std::vector<std::string>;        // From the root.
using StackValues = std::map<NamedStack, int64_t>;  // Without zeros.

inline NamedStack NamesOf(const Functions& functions) {
  NamedStack names;
  for (const int function : functions) names.push_back("f" + std::to_string(function));
  return names;
}

inline Functions RandomFunctions(std::mt19937& random, size_t depth, unsigned choices) {
  Functions functions(depth);
  for (int& function : functions) function = static_cast<int>(1 + random() % choices);
  return functions;
}

struct RigProcess {
  RigProcess(KernelMaps& maps, CodeFiles& files, const RecordingSettings& settings, pid_t pid)
      : traced(maps, files, settings, pid, {pid, "program"}, {}), interner(traced) {
    traced.tally.SetHeapSource(UsedHeapSource::kLibrary);
  }

  StackId Count(count_kind kind, const Functions& functions, ThreadKey thread = 1) {
    std::vector<uint64_t> addresses;
    // Callers are given by their return addresses.
    for (size_t i = functions.size(); i-- > 0;) {
      addresses.push_back(16 * functions[i] + (addresses.empty() ? 0 : 1));
    }
    const StackId stack = interner.Intern({.kernel = addresses, .complete = true, .kind = kind});
    traced.tally.Count(kind, thread, stack, {1, 1});
    return stack;
  }

  TracedProcess traced;
  StackInterner interner;
};

struct StackRig {
  explicit StackRig(std::shared_ptr<RecordingBudget> budget = nullptr)
      : settings{.options = {.heap = HeapMode::kExact, .count_calls = {"*"}},
                 .memory = std::move(budget)} {}

  RigProcess& AddProcess(pid_t pid = 1) {
    return *processes.emplace_back(std::make_unique<RigProcess>(maps, files, settings, pid));
  }

  Profile Report() {
    Recorded recorded{settings.options};
    for (const auto& process : processes) recorded.Add(process->traced);
    return BuildProfile(std::move(recorded), files);
  }

  KernelMaps maps;
  MemoryBudget table_memory{uint64_t{1} << 30};
  CodeFiles files{maps, table_memory,
                  [](uint64_t address) { return "f" + std::to_string(address / 16); },
                  "/bin/false"};
  RecordingSettings settings;
  std::vector<std::unique_ptr<RigProcess>> processes;
};

inline StackValues ValuesOf(const Profile& profile, std::string_view metric) {
  StackValues values;
  const std::vector<int64_t>& by_sample = FindMetric(profile, metric)->values;
  for (SampleId id = 0; id < by_sample.size(); id++) {
    if (by_sample[id] == 0) continue;
    NamedStack stack;
    for (const LocationId at : profile.Stack(profile.samples[id].node)) {
      stack.insert(stack.begin(), profile.functions[profile.locations[at].lines[0].function].name);
    }
    values[stack] += by_sample[id];
  }
  return values;
}

}  // namespace profd::test
