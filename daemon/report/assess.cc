#include "daemon/report/assess.h"
#include "daemon/model/heap/uncounted.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "profile/warning_codes.h"

namespace profd {
namespace {

using Effect = Caveat::Effect;

// The caveat for `count` of a kind's events whose stacks have only this much detail.
Caveat DetailCaveat(count_kind kind, StackDetail detail, uint64_t count) {
  constexpr std::array kNouns = {"samples", "allocations", "calls"};
  const std::string events = fmt::format("{} {}", count, kNouns.at(kind));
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
    tally.counts.ForEach([&](count_kind kind, ThreadKey /*thread*/, StackId id, const amount& sum) {
      const StackDetail detail = tally.counts[id].detail;
      if (detail == StackDetail::kFull) return;
      events[{kind, detail == StackDetail::kLeaf ? StackDetail::kCut : detail}] += sum.count;
    });
  }
  for (const count_kind kind : {COUNT_SAMPLES, COUNT_ALLOCATIONS, COUNT_CALLS}) {
    events[{kind, StackDetail::kNone}] += recorded.lost.counts[kind].count;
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

}  // namespace

Trust Assess(const Recorded& recorded) {
  Trust trust;
  for (const Caveat& caveat : recorded.caveats) trust.Note(caveat);
  for (const Tally::Contents& tally : recorded.tallies) {
    for (const Caveat& caveat : tally.caveats) trust.Note(caveat);
  }
  NoteLostDetail(recorded, trust);
  NoteLostEvents(recorded, trust);
  if (recorded.options.heap != HeapMode::kOff) NoteMissingAllocators(recorded, trust);
  return trust;
}

}  // namespace profd
