#include <strings.h>

#include <initializer_list>
#include <utility>

#include "client/cli/arguments.h"
#include "client/cli/option_table.h"
#include "common/error.h"

namespace profd {
namespace {

// An option whose value is one of a few words. `place` returns the member that it sets.
template <typename Value>
OptionSpec Choice(std::string name, std::vector<std::pair<std::string, Value>> choices,
                  std::string help, Value& (*place)(RecordOptions&)) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  return {std::move(name), words, std::move(help), [=](Invocation& to, const std::string& text) {
            for (const auto& [word, value] : choices) {
              if (strcasecmp(word.c_str(), text.c_str()) != 0) continue;
              place(to.record) = value;
              return;
            }
            throw UsageError("'" + text + "' is not one of " + words);
          }};
}

// The default depends on the kind of target, which may be named later.
OptionSpec NotingHeap(OptionSpec option) {
  option.apply = [apply = option.apply](Invocation& to, const std::string& text) {
    apply(to, text);
    to.heap_given = true;
  };
  return option;
}

OptionSpec TimelineCount(std::string name, std::string help, uint32_t TimelineOptions::*member) {
  return {std::move(name), "N", std::move(help), [=](Invocation& to, const std::string& text) {
            to.record.timeline.*member = ParseCount(text);
          }};
}

}  // namespace

OptionGroup RecordGroup() {
  return {"Recording",
          {{"--freq", "HZ", "CPU samples a second; 0 for none (attach: 99, run: 999)",
            [](auto& to, auto& text) { to.record.freq = ParseCount(text); }},
           Choice<CpuEvent>(
               "--event",
               {{"cycles", CpuEvent::kCycles},
                {"cpu-clock", CpuEvent::kCpuClock},
                {"page-faults", CpuEvent::kPageFaults}},
               "What to sample (cycles, where the machine counts them)",
               [](RecordOptions & record) -> auto& { return record.event; }),
           Choice<UnwindMode>(
               "--unwind", {{"kernel", UnwindMode::kKernel}, {"copy", UnwindMode::kCopy}},
               "Where stacks are walked (kernel)",
               [](RecordOptions & record) -> auto& { return record.unwind; }),
           NotingHeap(Choice<HeapMode>(
               "--heap",
               {{"auto", HeapMode::kAuto},
                {"exact", HeapMode::kExact},
                {"count", HeapMode::kCount},
                {"sampled", HeapMode::kSampled},
                {"off", HeapMode::kOff}},
               "How allocations are recorded (attach: auto, run: exact)",
               [](RecordOptions & record) -> auto& { return record.heap; })),
           Choice<HeapSource>(
               "--heap-source", {{"best", HeapSource::kBest}, {"uprobes", HeapSource::kUprobes}},
               "uprobes keeps the in-process library out (best)",
               [](RecordOptions & record) -> auto& { return record.heap_source; }),
           {"--sample-bytes", "SIZE", "Bytes between stacks under --heap sampled (512KiB)",
            [](auto& to, auto& text) { to.record.sample_bytes = ParseByteCount(text); }},
           {"--max-overhead", "PCT", "What probes may cost under --heap auto (5)",
            [](auto& to, auto& text) { to.record.max_overhead = ParsePercent(text); }},
           {"--count-calls", "GLOB", "Count calls to these functions exactly; repeatable",
            [](auto& to, auto& text) { to.record.count_calls.push_back(text); }}}};
}

OptionGroup TimelineGroup() {
  return {
      "Heap timeline",
      {Choice<TimeUnit>(
           "--time-unit", {{"ms", TimeUnit::kMilliseconds}, {"B", TimeUnit::kBytes}},
           "Milliseconds, or bytes allocated and freed (ms)",
           [](RecordOptions & record) -> auto& { return record.timeline.time_unit; }),
       TimelineCount("--detailed-freq", "Every Nth snapshot has stacks (10)",
                     &TimelineOptions::detailed_freq),
       TimelineCount("--max-snapshots", "Snapshots to keep (100)", &TimelineOptions::max_snapshots),
       {"--peak-inaccuracy", "PCT", "Growth that earns a new peak snapshot (1)",
        [](auto& to, auto& text) { to.record.timeline.peak_inaccuracy = ParsePercent(text); }},
       TimelineCount("--heap-admin", "The allocator's own bytes per block (8)",
                     &TimelineOptions::heap_admin),
       TimelineCount("--alignment", "Blocks are rounded up to a multiple of N (16)",
                     &TimelineOptions::alignment),
       Choice<bool>(
           "--stacks", {{"yes", true}, {"no", false}}, "Add stack depth at heap events (no)",
           [](RecordOptions & record) -> auto& { return record.timeline.stacks; })}};
}

}  // namespace profd
