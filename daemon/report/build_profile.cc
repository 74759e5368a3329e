#include <algorithm>
#include <array>
#include <cmath>

#include "common/clock.h"
#include "daemon/report/assess.h"
#include "daemon/report/recorded.h"
#include "daemon/report/stack_shaper.h"
#include "profile/metrics.h"

namespace profd {
namespace {

using OptionalMetric = std::optional<MetricId>;

// The metrics that are recorded and not withheld.
struct Columns {
  std::array<OptionalMetric, COUNT_KINDS> counts;
  std::array<OptionalMetric, COUNT_KINDS> weights;
  OptionalMetric inuse_objects, inuse_space, peak_space, temp_objects;
};

Columns AddColumns(ProfileBuilder& builder, const RecordOptions& options, const Trust& trust) {
  const auto add = [&](std::string_view name, Caveat::Scope scope) -> OptionalMetric {
    if (trust.EffectOn(scope) == Caveat::Effect::kWithheld) return std::nullopt;
    return builder.AddMetric(name, trust.AccuracyOf(scope));
  };
  Columns columns;
  if (options.freq > 0) {
    const std::string_view period = options.event == CpuEvent::kCycles       ? kCycles
                                    : options.event == CpuEvent::kPageFaults ? kPageFaults
                                                                             : kCpu;
    columns.weights[COUNT_SAMPLES] = add(period, Caveat::kCpuSamples);
    columns.counts[COUNT_SAMPLES] = add(kSamples, Caveat::kCpuSamples);
  }
  if (options.heap != HeapMode::kOff) {
    columns.counts[COUNT_ALLOCATIONS] = add(kAllocObjects, Caveat::kAllocations);
    columns.weights[COUNT_ALLOCATIONS] = add(kAllocSpace, Caveat::kAllocations);
  }
  if (options.heap == HeapMode::kAuto || options.heap == HeapMode::kExact) {
    columns.inuse_objects = add(kInuseObjects, Caveat::kLedger);
    columns.temp_objects = add(kTempObjects, Caveat::kLedger);
  }
  // A sampled block is as large as all that it stands for, so only its bytes mean anything.
  if (options.heap != HeapMode::kOff && options.heap != HeapMode::kCount) {
    columns.inuse_space = add(kInuseSpace, Caveat::kLedger);
    columns.peak_space = add(kPeakSpace, Caveat::kLedger);
  }
  if (!options.count_calls.empty()) columns.counts[COUNT_CALLS] = add(kCalls, Caveat::kCallCounts);
  return columns;
}

// Adds one process's figures to the profile.
class ProcessWriter {
 public:
  ProcessWriter(ProfileBuilder& builder, StackShaper& shaper, const Columns& columns,
                const ProcessSnapshot& traced, const Tally::Contents& tally,
                std::span<const std::vector<FrameNames::FrameId>> frames)
      : builder_(builder),
        shaper_(shaper),
        columns_(columns),
        process_(builder.AddProcess(traced.process)),
        tally_(tally),
        frames_(frames) {
    for (const auto& [key, value] : traced.labels) labels_.push_back({key, value});
  }

  void WriteCount(const Tally::CountKey& key, const amount& sum) {
    const auto& [kind, thread, stack] = key;
    if (!columns_.counts[kind]) return;
    const std::optional<SampleId> sample = SampleOf(kind, thread, stack);
    Add(columns_.counts[kind], sample, sum.count);
    Add(columns_.weights[kind], sample, sum.weight);
  }

  void WriteLedger(const LedgerReport& ledger) {
    for (StackId stack = 0; stack < ledger.stacks.size(); stack++) {
      const StackHeap& heap = ledger.stacks[stack];
      if (heap.inuse_objects == 0 && heap.peak_space == 0 && heap.temp_objects == 0) continue;
      const std::optional<SampleId> sample = HeapSample(stack);
      Add(columns_.inuse_objects, sample, heap.inuse_objects);
      Add(columns_.inuse_space, sample, heap.inuse_space);
      Add(columns_.peak_space, sample, heap.peak_space);
      Add(columns_.temp_objects, sample, heap.temp_objects);
    }
    const SampleOfStack sample_of = [this](StackId stack) { return HeapSample(stack); };
    if (columns_.inuse_objects) AppendSizes(ledger, sample_of, builder_.profile().sizes);
    Timeline timeline = TimelineWithHoldings(ledger, sample_of);
    timeline.process = process_;
    builder_.profile().timelines.push_back(std::move(timeline));
  }

 private:
  void Add(OptionalMetric metric, std::optional<SampleId> sample, uint64_t value) {
    if (metric && sample) builder_.AddValue(*metric, *sample, static_cast<int64_t>(value));
  }

  std::optional<SampleId> SampleOf(count_kind kind, ThreadKey key, StackId id) {
    const RawStack raw = tally_.stacks[id];
    const std::optional<StackShaper::Stack> stack =
        kind == COUNT_ALLOCATIONS ? shaper_.ForAllocation(raw, frames_[id])
        : kind == COUNT_SAMPLES   ? shaper_.ForSample(raw, frames_[id])
                                  : shaper_.ForCall(raw, frames_[id]);
    if (!stack) return std::nullopt;
    const auto known = tally_.threads.find(key);
    const NamedThread named =
        known != tally_.threads.end()
            ? known->second
            : NamedThread{std::max(key, 0), builder_.profile().processes[process_].name};
    const ThreadId thread = builder_.AddThread({process_, named.tid, named.name, labels_});
    return builder_.AddSample(thread, *stack);
  }

  std::optional<SampleId> HeapSample(StackId stack) {
    const auto [entry, is_new] = heap_samples_.try_emplace(stack);
    if (is_new) entry->second = SampleOf(COUNT_ALLOCATIONS, 0, stack);
    return entry->second;
  }

  ProfileBuilder& builder_;
  StackShaper& shaper_;
  const Columns& columns_;
  const ProcessId process_;
  std::vector<Label> labels_;
  const Tally::Contents& tally_;
  std::span<const std::vector<FrameNames::FrameId>> frames_;
  absl::flat_hash_map<StackId, std::optional<SampleId>> heap_samples_;
};

void AddMainObject(ProfileBuilder& builder, const ProcessSnapshot& traced) {
  const auto main = std::ranges::find(traced.history, traced.executable, &Mapping::path);
  if (main != traced.history.end()) builder.AddObject(ObjectOf(main->path, main->file.get()));
}

// A cycle has no fixed length, so the processes' CPU time is shared out by cycles.
void DeriveCpuTime(Profile& profile) {
  if (const Metric* sampled = FindMetric(profile, kCpu)) {
    // The kernel's accounts miss a process's last moments.
    profile.provenance.cpu_time_ns = std::max(profile.provenance.cpu_time_ns, Total(*sampled));
  }
  const Metric* cycles = FindMetric(profile, kCycles);
  if (cycles == nullptr) return;
  const double per_cycle = static_cast<double>(profile.provenance.cpu_time_ns) /
                           static_cast<double>(std::max<int64_t>(Total(*cycles), 1));
  Metric cpu{std::string(kCpu), std::string(kNanosecondsUnit), cycles->accuracy, cycles->values};
  for (int64_t& value : cpu.values) value = std::llround(static_cast<double>(value) * per_cycle);
  profile.metrics.insert(profile.metrics.begin(), std::move(cpu));
}

void StartClocksWithRecording(Profile& profile, int64_t preparation_ns) {
  const auto lead = static_cast<uint64_t>(preparation_ns / kMillisecond);
  for (Timeline& timeline : profile.timelines) {
    if (timeline.options.time_unit != TimeUnit::kMilliseconds) continue;
    for (Snapshot& snapshot : timeline.snapshots) snapshot.time -= std::min(snapshot.time, lead);
  }
}

void DescribeHeap(Provenance& provenance, HeapMode mode, const Trust& trust,
                  std::span<const Tally::Contents> tallies) {
  std::optional<UsedHeapSource> source;
  for (const Tally::Contents& tally : tallies) {
    if (!tally.heap_source || tally.heap_source == source) continue;
    source = source ? UsedHeapSource::kBoth : *tally.heap_source;
  }
  if (!source) return;
  const bool withheld = trust.EffectOn(Caveat::kLedger) == Caveat::Effect::kWithheld;
  UsedHeapMode used =
      mode == HeapMode::kAuto && withheld ? UsedHeapMode::kWindows : UsedHeapMode::kExact;
  if (mode == HeapMode::kCount) used = UsedHeapMode::kCount;
  if (mode == HeapMode::kSampled || (withheld && source == UsedHeapSource::kLibrary)) {
    used = UsedHeapMode::kSampled;
  }
  provenance.heap_modes = {used};
  provenance.heap_sources = {*source};
}

}  // namespace

Profile BuildProfile(const Recorded& recorded, CodeFiles& files) {
  ProfileBuilder builder;
  if (!recorded.processes.empty()) AddMainObject(builder, recorded.processes.front());
  FrameNames names(files, builder);
  const std::vector<Tally::Contents>& tallies = recorded.tallies;
  std::vector<std::vector<std::vector<FrameNames::FrameId>>> frames;
  for (size_t i = 0; i < tallies.size(); i++) {
    frames.push_back(names.Collect(tallies[i].stacks, recorded.processes[i]));
  }
  Trust trust = Assess(recorded);
  for (const Caveat& caveat : names.Resolve()) trust.Note(caveat);

  const Columns columns = AddColumns(builder, recorded.options, trust);
  StackShaper shaper(builder, names, {recorded.options.alloc_fns, recorded.options.ignore_fns});
  for (size_t i = 0; i < tallies.size(); i++) {
    ProcessWriter writer(builder, shaper, columns, recorded.processes[i], tallies[i], frames[i]);
    for (const auto& [key, sum] : tallies[i].counts) writer.WriteCount(key, sum);
    if (columns.inuse_space && tallies[i].ledger) writer.WriteLedger(*tallies[i].ledger);
    for (const count_kind kind : {COUNT_SAMPLES, COUNT_ALLOCATIONS, COUNT_CALLS}) {
      const amount& lost = recorded.lost.counts[kind];
      if (i == 0 && lost.count > 0) writer.WriteCount({kind, 0, Tally::kLostStack}, lost);
    }
  }

  Profile profile = builder.Finish();
  profile.provenance = recorded.provenance;
  profile.warnings = trust.Warnings();
  DescribeHeap(profile.provenance, recorded.options.heap, trust, tallies);
  if (recorded.options.heap == HeapMode::kSampled) {
    profile.provenance.sample_bytes = recorded.options.sample_bytes;
  }
  DeriveCpuTime(profile);
  StartClocksWithRecording(profile, recorded.preparation_ns);
  return profile;
}

}  // namespace profd
