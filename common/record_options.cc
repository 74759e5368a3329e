#include "common/record_options.h"

#include <bit>

#include "common/error.h"

namespace profd {
namespace {

constexpr size_t kMaxGlobs = 256;

void RequireOption(bool holds, const char* rule) {
  if (!holds) throw UsageError(rule);
}

}  // namespace

void ApplyMassifModes(RecordOptions& options) {
  TimelineOptions& timeline = options.timeline;
  if (timeline.pages_as_heap) {
    options.heap = HeapMode::kOff;
    timeline.heap = true;
    timeline.heap_admin = 0;
  } else if (!timeline.heap) {
    // A stack's depth is taken at heap events.
    options.heap = timeline.stacks ? HeapMode::kExact : HeapMode::kOff;
  }
}

void Validate(const RecordOptions& options) {
  RequireOption(
      !options.timeline.pages_as_heap || (!options.timeline.stacks && !options.inject),
      "--pages-as-heap=yes counts mappings, stacks among them; drop --stacks=yes and --inject");
  RequireOption(options.freq <= 10'000, "--freq must be from 0 to 10000");
  RequireOption(
      options.freq > 0 || RecordsHeap(options) || options.resident || !options.count_calls.empty(),
      "--freq 0 with --heap off records nothing; turn one of them on");
  RequireOption(!options.wall || (options.freq > 0 && options.event != CpuEvent::kPageFaults),
                "--wall needs samples of CPU time; drop --freq 0 or --event page-faults");
  RequireOption(options.sample_bytes >= 1 && options.sample_bytes <= uint64_t{1} << 40,
                "--sample-bytes must be from 1 byte to 1 TiB");
  RequireOption(options.max_overhead > 0 && options.max_overhead <= 100,
                "--max-overhead must be above 0 and at most 100");
  RequireOption(!options.inject || options.heap != HeapMode::kOff,
                "--inject records the heap; drop it or --heap off");
  RequireOption(options.heap_source != HeapSource::kUprobes ||
                    (!options.inject && options.heap != HeapMode::kSampled),
                "--inject and --heap sampled use the in-process library; drop --heap-source");
  RequireOption(!options.python_objects ||
                    (options.heap != HeapMode::kOff && options.heap_source != HeapSource::kUprobes),
                "--python-objects counts through the in-process library; drop --heap off or "
                "--heap-source");
  RequireOption(options.count_calls.size() <= kMaxGlobs && options.alloc_fns.size() <= kMaxGlobs &&
                    options.ignore_fns.size() <= kMaxGlobs,
                "--count-calls, --alloc-fn and --ignore-fn take at most 256 globs each");

  const TimelineOptions& timeline = options.timeline;
  RequireOption(timeline.detailed_freq >= 1 && timeline.detailed_freq <= 1'000'000,
                "--detailed-freq must be from 1 to 1000000");
  RequireOption(timeline.max_snapshots >= 10 && timeline.max_snapshots <= 1000,
                "--max-snapshots must be from 10 to 1000");
  RequireOption(timeline.peak_inaccuracy >= 0 && timeline.peak_inaccuracy <= 100,
                "--peak-inaccuracy must be from 0 to 100");
  RequireOption(timeline.heap_admin <= 1024, "--heap-admin must be from 0 to 1024");
  RequireOption(std::has_single_bit(timeline.alignment) && timeline.alignment >= 8 &&
                    timeline.alignment <= 4096,
                "--alignment must be a power of two from 8 to 4096");
}

void Validate(const Scope& scope, const RecordOptions& options) {
  RequireOption(!options.inject || scope.kind != Scope::Kind::kAll,
                "--inject with --all would change every process on the machine; choose some with "
                "--unit, --cgroup or --name");
  RequireOption(
      !options.children || scope.kind == Scope::Kind::kPids,
      "--children is for processes given by PID; a scope takes in later processes already");
}

}  // namespace profd
