#include "daemon/report/process_writer.h"

#include <algorithm>

namespace profd {
namespace {

// In place of a node or a sample.
constexpr uint32_t kNotYetKnown = UINT32_MAX;
constexpr uint32_t kLeftOut = UINT32_MAX - 1;

}  // namespace

void HeapHistory::WriteTo(Profile& profile) && {
  const SampleOfStack sample_of = [this](StackId stack) {
    return samples[stack] == kLeftOut ? std::nullopt : std::optional(samples[stack]);
  };
  AppendSizes(ledger, sample_of, profile.sizes);
  for (const StackRetention& held : ledger.retentions) {
    const std::optional<SampleId> sample = sample_of(held.stack);
    if (sample) profile.retentions.push_back({*sample, held.growth, held.mean_age_ns});
  }
  ledger.sizes = std::vector<StackSizeCount>();
  profile.timelines.push_back(TimelineWithHoldings(ledger, sample_of));
  profile.timelines.back().process = process;
  *this = {};
}

ProcessWriter::ProcessWriter(ProfileBuilder& builder, StackShaper& shaper, const Columns& columns,
                             const ProcessSnapshot& traced, const Tally::Contents& tally)
    : builder_(builder),
      shaper_(shaper),
      columns_(columns),
      process_(builder.AddProcess(traced.process)),
      tally_(tally),
      omits_heap_(traced.omits_heap),
      allocation_nodes_(tally.counts.size(), kNotYetKnown),
      heap_samples_(tally.counts.size(), kNotYetKnown) {
  for (const auto& [key, value] : traced.labels) labels_.push_back({key, value});
}

void ProcessWriter::WriteCount(count_kind kind, ThreadKey thread, StackId stack,
                               const amount& sum) {
  if (!columns_.counts[kind] || (kind == COUNT_ALLOCATIONS && omits_heap_)) return;
  const std::optional<NodeId> node = NodeOf(kind, stack);
  if (!node) return;
  const SampleId sample = AddSample(thread, *node);
  Add(columns_.counts[kind], sample, sum.count);
  Add(columns_.weights[kind], sample, sum.weight);
}

HeapHistory ProcessWriter::WriteLedger(LedgerReport ledger) {
  for (StackId stack = 0; stack < ledger.stacks.size(); stack++) {
    const StackHeap& heap = ledger.stacks[stack];
    if (heap.inuse_objects == 0 && heap.peak_space == 0 && heap.temp_objects == 0) continue;
    const std::optional<SampleId> sample = HeapSample(stack);
    if (!sample) continue;
    for (const LedgerColumn& column : columns_.ledger)
      Add(column.metric, *sample, column.value(heap));
  }
  if (!columns_.has_sizes) {
    ledger.sizes.clear();
    ledger.retentions.clear();
  }
  for (const StackRetention& held : ledger.retentions) HeapSample(held.stack);
  for (const StackSizeCount& size : ledger.sizes) HeapSample(size.stack);
  for (const std::vector<StackHolding>& changes : ledger.changes) {
    for (const StackHolding& change : changes) {
      if (change.bytes > 0) HeapSample(change.stack);
    }
  }
  return {process_, std::move(ledger), std::move(heap_samples_)};
}

// Few pairs of thread and node come twice, and a profile may repeat one, so none is looked up.
SampleId ProcessWriter::AddSample(ThreadKey thread, NodeId node) {
  std::vector<Sample>& samples = builder_.profile().samples;
  samples.push_back({node, ThreadOf(thread)});
  return samples.size() - 1;
}

void ProcessWriter::Add(OptionalMetric metric, SampleId sample, uint64_t value) {
  if (metric && value != 0) builder_.AddValue(*metric, sample, static_cast<int64_t>(value));
}

ThreadId ProcessWriter::ThreadOf(ThreadKey key) {
  const auto [entry, is_new] = threads_.try_emplace(key);
  if (!is_new) return entry->second;
  const auto known = tally_.threads.find(key);
  const NamedThread named =
      known != tally_.threads.end()
          ? known->second
          : NamedThread{std::max(key, 0), builder_.profile().processes[process_].name};
  return entry->second = builder_.AddThread({process_, named.tid, named.name, labels_});
}

NodeId ProcessWriter::WholeStack(StackId stack) {
  return stack == Tally::kLostStack ? shaper_.ForLostStack()
                                    : shaper_.ForSample(tally_.counts[stack].node);
}

std::optional<NodeId> ProcessWriter::NodeOf(count_kind kind, StackId stack) {
  if (stack == Tally::kLostStack || kind == COUNT_SAMPLES) return WholeStack(stack);
  const StackNode leaf = tally_.counts[stack].node;
  if (kind == COUNT_CALLS) return shaper_.ForCall(leaf);
  NodeId& node = allocation_nodes_[stack];
  if (node == kNotYetKnown) node = shaper_.ForAllocation(leaf).value_or(kLeftOut);
  return node == kLeftOut ? std::nullopt : std::optional(node);
}

std::optional<SampleId> ProcessWriter::HeapSample(StackId stack) {
  SampleId& sample = heap_samples_[stack];
  if (sample == kNotYetKnown) {
    const std::optional<NodeId> node = NodeOf(COUNT_ALLOCATIONS, stack);
    sample = node ? AddSample(0, *node) : kLeftOut;
  }
  return sample == kLeftOut ? std::nullopt : std::optional(sample);
}

}  // namespace profd
