#include "fleet/clickhouse/sample_rows.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/clock.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/labels.h"
#include "profile/metrics.h"
#include "profile/transforms.h"

namespace profd {
namespace {

// A table's metric columns. Those that the profile lacks are null.
using MetricsOfTable = std::vector<const Metric*>;

MetricsOfTable FindMetrics(const Profile& profile, const std::vector<std::string_view>& names) {
  MetricsOfTable metrics;
  for (const std::string_view name : names) metrics.push_back(FindMetric(profile, name));
  return metrics;
}

std::vector<std::vector<SampleId>> SamplesByThread(const Profile& profile) {
  std::vector<std::vector<SampleId>> samples(profile.threads.size());
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    samples[profile.samples[id].thread].push_back(id);
  }
  return samples;
}

// Encodes the fields that a profile's rows start with in both tables.
std::string IdentityFields(const Shipment& shipment) {
  const Provenance& made = shipment.profile.provenance;
  std::string row;
  AppendFields(row, uint32_t(made.start_unix_ns / kSecond), made.start_unix_ns, shipment.id,
               made.duration_ns);
  return row;
}

void AppendMetricNames(std::string& row, const Profile& profile, const auto& is_listed) {
  std::vector<std::string_view> names;
  std::vector<uint8_t> accuracies;
  for (const Metric& metric : profile.metrics) {
    if (!is_listed(metric)) continue;
    names.emplace_back(metric.name);
    accuracies.push_back(uint8_t(metric.accuracy));
  }
  AppendFields(row, names, accuracies);
}

// Encodes the fields that all of a profile's rows in profd.samples start with.
std::string ProfileFields(const Shipment& shipment) {
  std::vector<std::string> warnings, warning_metrics;
  for (const Warning& warning : shipment.profile.warnings) {
    warnings.push_back(warning.text);
    warning_metrics.push_back(absl::StrJoin(warning.metrics, ","));
  }
  const Provenance& made = shipment.profile.provenance;
  std::string row = IdentityFields(shipment);
  AppendFields(row, made.cpu_time_ns, made.event, made.requested_freq, made.heap_modes.ToText(),
               made.heap_sources.ToText(), made.sample_bytes);
  AppendMetricNames(row, shipment.profile, [](const Metric& /*metric*/) { return true; });
  AppendFields(row, warnings, warning_metrics);
  return row;
}

void AppendThread(std::string& row, const Profile& profile, ThreadId id) {
  const Thread& thread = profile.threads[id];
  const Process& process = profile.processes[thread.process];
  std::vector<std::string_view> keys, values;
  for (const Label& label : thread.labels) {
    keys.emplace_back(label.key);
    values.emplace_back(label.value);
  }
  AppendFields(row, id, LabelValue(thread, kHostLabel), process.pid, process.name, thread.tid,
               thread.name, keys, values);
}

template <typename T>
std::vector<T> OfSamples(const std::vector<T>& all, const std::vector<SampleId>& samples) {
  std::vector<T> some;
  some.reserve(samples.size());
  for (const SampleId id : samples) some.push_back(all[id]);
  return some;
}

// Each table leaves out the stacks that only the other has values for.
std::vector<SampleId> WithValues(std::vector<SampleId> samples, const MetricsOfTable& metrics) {
  std::erase_if(samples, [&](SampleId id) {
    return std::ranges::none_of(metrics, [&](const Metric* it) { return it && it->values[id]; });
  });
  return samples;
}

void AppendValues(std::string& row, const std::vector<SampleId>& samples,
                  const std::vector<uint64_t>& stack_ids, const MetricsOfTable& metrics) {
  AppendField(row, OfSamples(stack_ids, samples));
  for (const Metric* metric : metrics) {
    AppendField(row, metric ? OfSamples(metric->values, samples) : std::vector<int64_t>());
  }
}

// The name of the innermost frame if that is not code, such as [wait: lock], or else "".
std::string_view SyntheticLeaf(const Profile& profile, SampleId id) {
  const NodeId node = profile.samples[id].node;
  if (node == kRootNode) return "";
  const Function& leaf = InnermostFunction(profile, profile.nodes[node].location);
  const bool is_synthetic = profile.objects[leaf.object].path.empty() &&
                            (leaf.name.starts_with('[') || leaf.name == kProbeFrame);
  return is_synthetic ? leaf.name : std::string_view();
}

// The lock_ columns of one waiting thread.
struct LockColumns {
  std::vector<uint64_t> waiter, holder;
  std::vector<int32_t> holder_tid;
  std::vector<std::string_view> holder_thread;
  std::vector<int64_t> time_ns;
};

std::vector<LockColumns> LockWaitsByThread(const Profile& profile,
                                           const std::vector<uint64_t>& stack_ids) {
  std::vector<LockColumns> all(profile.threads.size());
  for (const LockWait& wait : profile.lock_waits) {
    const Thread& holder = profile.threads[profile.samples[wait.holder].thread];
    LockColumns& own = all[profile.samples[wait.waiter].thread];
    own.waiter.push_back(stack_ids[wait.waiter]);
    own.holder.push_back(stack_ids[wait.holder]);
    own.holder_tid.push_back(holder.tid);
    own.holder_thread.emplace_back(holder.name);
    own.time_ns.push_back(wait.time_ns);
  }
  return all;
}

}  // namespace

std::string SampleRows(const Shipment& shipment, const std::vector<uint64_t>& stack_ids) {
  struct Sizes {
    std::vector<uint64_t> stack, max, objects, bytes;
  };
  const Profile& profile = shipment.profile;
  std::vector<Sizes> sizes(profile.threads.size());
  for (const SizeCount& size : profile.sizes) {
    Sizes& own = sizes[profile.samples[size.sample].thread];
    own.stack.push_back(stack_ids[size.sample]);
    own.max.push_back(size.max_size);
    own.objects.push_back(size.objects);
    own.bytes.push_back(size.bytes);
  }
  const MetricsOfTable metrics = FindMetrics(profile, SampleMetrics());
  const std::vector<std::vector<SampleId>> samples = SamplesByThread(profile);
  const std::string start = ProfileFields(shipment);
  std::string rows;
  for (ThreadId thread = 0; thread < samples.size(); ++thread) {
    if (samples[thread].empty()) continue;
    AppendThread(rows += start, profile, thread);
    AppendValues(rows, WithValues(samples[thread], metrics), stack_ids, metrics);
    const Sizes& own = sizes[thread];
    AppendFields(rows, own.stack, own.max, own.objects, own.bytes);
  }
  return rows;
}

std::string ExtraRows(const Shipment& shipment, const std::vector<uint64_t>& stack_ids,
                      uint32_t version) {
  const Profile& profile = shipment.profile;
  const MetricsOfTable metrics = FindMetrics(profile, ExtraMetrics(version));
  if (std::ranges::all_of(metrics, [](const Metric* it) { return it == nullptr; })) return "";
  const std::vector<std::vector<SampleId>> samples = SamplesByThread(profile);
  const std::vector<LockColumns> locks = LockWaitsByThread(profile, stack_ids);
  std::string start = IdentityFields(shipment);
  AppendField(start, profile.provenance.wall_interval_ns);
  AppendMetricNames(start, profile,
                    [&](const Metric& it) { return std::ranges::count(metrics, &it) > 0; });
  std::string rows;
  for (ThreadId thread = 0; thread < samples.size(); ++thread) {
    if (samples[thread].empty()) continue;
    AppendThread(rows += start, profile, thread);
    const std::vector<SampleId> kept = WithValues(samples[thread], metrics);
    AppendValues(rows, kept, stack_ids, metrics);
    std::vector<std::string_view> leaves;
    leaves.reserve(kept.size());
    for (const SampleId id : kept) leaves.push_back(SyntheticLeaf(profile, id));
    const LockColumns& own = locks[thread];
    AppendFields(rows, leaves, own.waiter, own.holder, own.holder_tid, own.holder_thread,
                 own.time_ns);
  }
  return rows;
}

}  // namespace profd
