#include "fleet/clickhouse/sample_rows.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/clock.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/labels.h"
#include "profile/metrics.h"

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

// Appends the stacks that have a value in one of the metrics, and then an array for each metric.
void AppendValues(std::string& row, std::vector<SampleId> samples,
                  const std::vector<uint64_t>& stack_ids, const MetricsOfTable& metrics) {
  std::erase_if(samples, [&](SampleId id) {
    return std::ranges::none_of(metrics, [&](const Metric* it) { return it && it->values[id]; });
  });
  AppendField(row, OfSamples(stack_ids, samples));
  for (const Metric* metric : metrics) {
    AppendField(row, metric ? OfSamples(metric->values, samples) : std::vector<int64_t>());
  }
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
    AppendValues(rows, samples[thread], stack_ids, metrics);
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
  std::string start = IdentityFields(shipment);
  AppendMetricNames(start, profile,
                    [&](const Metric& it) { return std::ranges::count(metrics, &it) > 0; });
  std::string rows;
  for (ThreadId thread = 0; thread < samples.size(); ++thread) {
    if (samples[thread].empty()) continue;
    AppendThread(rows += start, profile, thread);
    AppendValues(rows, samples[thread], stack_ids, metrics);
  }
  return rows;
}

}  // namespace profd
