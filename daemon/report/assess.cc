#include "daemon/report/assess.h"
#include "daemon/model/heap/uncounted.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profile/warning_codes.h"

namespace profd {
namespace {

using Effect = Caveat::Effect;

void NoteLostStacks(const Recorded& recorded, Trust& trust) {
  constexpr std::array kScopes = {Caveat::kCpuSamples, Caveat::kHeap, Caveat::kCallCounts};
  constexpr std::array kNouns = {"samples", "allocations", "calls"};
  std::array<uint64_t, COUNT_KINDS> lost{};
  for (const Tally::Contents& tally : recorded.tallies) {
    for (const auto& [key, sum] : tally.counts) {
      const auto& [kind, tid, stack] = key;
      if (stack == Tally::kLostStack) lost[kind] += sum.count;
    }
  }
  for (size_t kind = 0; kind < COUNT_KINDS; kind++) {
    const uint64_t count = lost[kind] + recorded.lost.counts[kind].count;
    if (count == 0) continue;
    trust.Note({warning_code::kStacksLost, kScopes[kind], Effect::kPartial,
                fmt::format("{} {} are counted under [unknown]: there was no room for their stacks",
                            count, kNouns[kind])});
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
  // With no allocator watched anywhere, a zero would be no measurement.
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

}  // namespace

Trust Assess(const Recorded& recorded) {
  Trust trust;
  for (const Caveat& caveat : recorded.caveats) trust.Note(caveat);
  for (const Tally::Contents& tally : recorded.tallies) {
    for (const Caveat& caveat : tally.caveats) trust.Note(caveat);
  }
  NoteLostStacks(recorded, trust);
  NoteLostEvents(recorded, trust);
  if (recorded.options.heap != HeapMode::kOff) NoteMissingAllocators(recorded, trust);
  return trust;
}

}  // namespace profd
