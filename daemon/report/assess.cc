#include "daemon/report/assess.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "common/clock.h"
#include "daemon/model/heap/uncounted.h"
#include "daemon/report/assess_resident.h"
#include "daemon/report/frame_names.h"
#include "profile/metrics.h"
#include "profile/transforms.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

using Effect = Caveat::Effect;

// The caveat for `count` of a kind's events whose stacks have only this much detail.
Caveat DetailCaveat(count_kind kind, StackDetail detail, uint64_t count) {
  const std::string events = fmt::format("{} {}", count, kCountKinds.at(kind).noun);
  const auto over_budget = [&](Effect effect, std::string_view loss) {
    return Caveat{warning_code::kStacksOverBudget, ScopeOf(kind), effect,
                  fmt::format("for want of memory, {} {}; {}", events, loss, kMemoryRemedy)};
  };
  if (detail == StackDetail::kFolded) {
    return over_budget(Effect::kNone, "have their repeated frames folded into [recursion]");
  }
  if (detail == StackDetail::kCut) {
    return over_budget(Effect::kPartial,
                       "have callers replaced by [omitted], so inclusive figures are too low");
  }
  return {warning_code::kStacksLost, ScopeOf(kind), Effect::kPartial,
          events + (detail == StackDetail::kCallersLost
                        ? " have their callee, but no callers: there was no room for their stacks"
                        : " are counted under [unknown]: there was no room for their stacks")};
}

void NoteLostDetail(const Recorded& recorded, Trust& trust) {
  std::map<std::pair<count_kind, StackDetail>, uint64_t> events;
  for (const Tally::Contents& tally : recorded.tallies) {
    const auto add = [&](count_kind kind, ThreadKey /*thread*/, StackId id, const amount& sum) {
      const StackDetail detail = tally.counts[id].detail;
      if (detail == StackDetail::kFull) return;
      events[{kind, detail == StackDetail::kLeaf ? StackDetail::kCut : detail}] += sum.count;
    };
    tally.counts.ForEach(add);
    for (const auto& [key, sum] : tally.waiting.waits) add(COUNT_WAITS, 0, key.waiter.stack, sum);
  }
  for (const CountKindSpec& spec : kCountKinds) {
    events[{spec.kind, StackDetail::kNone}] += recorded.lost.counts[spec.kind].count;
  }
  for (const auto& [key, count] : events) {
    if (count != 0) trust.Note(DetailCaveat(key.first, key.second, count));
  }
}

void NoteLostEvents(const Recorded& recorded, Trust& trust) {
  if (recorded.lost.heap_events > 0) {
    trust.Note({warning_code::kHeapEventsLost, Caveat::kLedger, Effect::kPartial,
                fmt::format("{} heap events were lost to a full ring; calls and bytes are right, "
                            "but what is in use is not",
                            recorded.lost.heap_events)});
  }
  if (recorded.lost.uncounted_calls > 0) {
    trust.Note({warning_code::kAllocatorFunctionUnknown, Caveat::kHeap, Effect::kPartial,
                UncountedCallsText("an allocator function such as mi_heap_malloc or xallocx")});
  }
  if (recorded.lost.processes > 0) {
    trust.Note({warning_code::kProcessesLost, Caveat::kEverything, Effect::kPartial,
                fmt::format("{} new processes could not be followed", recorded.lost.processes)});
  }
  uint64_t untracked = 0;
  uint64_t undetailed = 0;
  for (const Tally::Contents& tally : recorded.tallies) {
    if (tally.ledger) untracked += tally.ledger->untracked_blocks;
    if (tally.ledger) undetailed += tally.ledger->undetailed_snapshots;
  }
  if (untracked > 0) {
    trust.Note({warning_code::kBlocksOverBudget, Caveat::kLedger, Effect::kPartial,
                fmt::format("{} blocks were not followed, for want of memory; {}", untracked,
                            kMemoryRemedy)});
  }
  if (undetailed > 0) {
    trust.Note({warning_code::kBlocksOverBudget, Caveat::kLedger, Effect::kNone,
                fmt::format("{} snapshots of the heap lost their stacks, for want of memory; {}",
                            undetailed, kMemoryRemedy)});
  }
}

void NoteMissingAllocators(const Recorded& recorded, Trust& trust) {
  const std::vector<Tally::Contents>& tallies = recorded.tallies;
  const auto lacks_one = [](const Tally::Contents& tally) { return !tally.heap_source; };
  // If no allocator was watched in any process, the heap metrics are withheld instead of shown as
  // zero.
  const Effect effect =
      std::ranges::all_of(tallies, lacks_one) ? Effect::kWithheld : Effect::kPartial;
  const auto explains = [](const Caveat& caveat) {
    return (caveat.scope & Caveat::kAllocations) != 0 && caveat.effect == Effect::kPartial;
  };
  for (size_t i = 0; i < tallies.size(); i++) {
    if (!lacks_one(tallies[i])) continue;
    // If the search for an allocator did not take place, a caveat already says why.
    const auto reason = std::ranges::find_if(tallies[i].caveats, explains);
    if (reason != tallies[i].caveats.end()) {
      trust.Note({reason->code, Caveat::kHeap, effect, reason->text});
      continue;
    }
    trust.Note({warning_code::kNoAllocator, Caveat::kHeap, effect,
                fmt::format("no allocator was found in {}, so its allocations are not "
                            "counted; Go programs and stripped static ones have none to probe",
                            recorded.processes[i].process.name)});
  }
}

void NoteManagedWaits(const Recorded& recorded, Trust& trust) {
  for (const ProcessSnapshot& traced : recorded.processes) {
    if (traced.runtime == nullptr || traced.runtime->unseen_waits.empty()) continue;
    trust.Note({warning_code::kManagedWaits, Caveat::kWaits, Effect::kNone,
                std::string(traced.runtime->unseen_waits)});
  }
}

void NoteManagedHeaps(const Recorded& recorded, Trust& trust) {
  for (const ProcessSnapshot& traced : recorded.processes) {
    if (traced.runtime == nullptr) continue;
    const char* figures = recorded.options.resident ? "the figures for malloc, only in RSS"
                                                    : "these figures, which count only malloc";
    trust.Note({warning_code::kManagedHeap, Caveat::kHeap, Effect::kNone,
                fmt::format("the {} is not in {}; for that, use {}", traced.runtime->heap, figures,
                            traced.runtime->heap_tool)});
  }
}

}  // namespace

void LeaveOutWindowsBesideTotals(Recorded& recorded) {
  if (std::ranges::count(recorded.tallies, UsedHeapSource::kLibrary,
                         &Tally::Contents::heap_source) == 0)
    return;
  const auto is_about_windows = [](const Caveat& caveat) {
    return caveat.code == warning_code::kOverheadWindows && (caveat.scope & Caveat::kHeap) != 0;
  };
  for (size_t i = 0; i < recorded.tallies.size(); i++) {
    std::vector<Caveat>& caveats = recorded.tallies[i].caveats;
    if (std::erase_if(caveats, is_about_windows) == 0 || !recorded.tallies[i].heap_source) continue;
    recorded.processes[i].omits_heap = true;
    caveats.push_back({warning_code::kWindowsLeftOut, Caveat::kHeap, Effect::kPartial,
                       "counts from short windows are left out: the uprobes of " +
                           recorded.processes[i].process.name +
                           " would cost over --max-overhead; attach to it alone"});
  }
}

void NoteLateWindows(Recorded& recorded, int64_t began_ns) {
  if (began_ns < kSecond) return;
  const std::string text =
      "every call was counted until the windows began, so the shares favour what ran before; "
      "attach again for those of the present load";
  for (const Caveat::Scope scope : {Caveat::kAllocations, Caveat::kCallCounts}) {
    const auto is_in_windows = [&](const Tally::Contents& tally) {
      return std::ranges::any_of(tally.caveats, [&](const Caveat& caveat) {
        return caveat.code == warning_code::kOverheadWindows && caveat.scope == scope;
      });
    };
    const auto tally = std::ranges::find_if(recorded.tallies, is_in_windows);
    if (tally == recorded.tallies.end()) continue;
    tally->caveats.push_back({warning_code::kOverheadWindows, scope, Effect::kPartial, text});
  }
}

void NoteUnnamedJitCode(const Recorded& recorded, const Profile& profile, Trust& trust) {
  constexpr int64_t kLeastSamples = 5;
  constexpr int64_t kLeastPercent = 10;
  const Metric* samples = FindMetric(profile, kSamples);
  if (samples == nullptr) return;
  std::map<const ManagedRuntime*, int64_t> unnamed;
  for (SampleId id = 0; id < profile.samples.size(); id++) {
    const Sample& sample = profile.samples[id];
    if (samples->values[id] == 0 || sample.node == kRootNode) continue;
    const Function& leaf = InnermostFunction(profile, profile.nodes[sample.node].location);
    if (profile.objects[leaf.object].path != kAnonymousObject) continue;
    unnamed[recorded.processes[profile.threads[sample.thread].process].runtime] +=
        samples->values[id];
  }
  for (const auto& [runtime, count] : unnamed) {
    if (count < kLeastSamples || 100 * count < kLeastPercent * Total(*samples)) continue;
    const bool is_known = runtime != nullptr && !runtime->jit_remedy.empty();
    trust.Note({warning_code::kJitUnnamed, Caveat::kCpuSamples, Effect::kNone,
                fmt::format("much of the CPU time is in generated code that has no names; {}",
                            is_known ? runtime->jit_remedy
                                     : "have the runtime write a perf map, /tmp/perf-PID.map")});
  }
}

Trust Assess(const Recorded& recorded) {
  Trust trust;
  for (const Caveat& caveat : recorded.caveats) trust.Note(caveat);
  for (const Tally::Contents& tally : recorded.tallies) {
    for (const Caveat& caveat : tally.caveats) trust.Note(caveat);
  }
  NoteLostDetail(recorded, trust);
  NoteLostEvents(recorded, trust);
  if (recorded.options.heap != HeapMode::kOff) {
    NoteManagedHeaps(recorded, trust);
    NoteMissingAllocators(recorded, trust);
  }
  if (recorded.options.wall) NoteManagedWaits(recorded, trust);
  if (recorded.options.resident) AssessResident(recorded, trust);
  return trust;
}

}  // namespace profd
