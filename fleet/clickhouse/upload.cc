#include "fleet/clickhouse/upload.h"

#include <absl/strings/str_join.h>

#include <unordered_map>

#include "common/clock.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/hash.h"
#include "fleet/labels.h"
#include "profile/metrics.h"
#include "profile/stack_tree.h"
#include "profile/windows.h"

namespace profd {
namespace {

// The rows of profd.frames or profd.stacks by ID, each without its ID and date.
using Definitions = std::unordered_map<uint64_t, std::string>;

std::string FrameFields(const Profile& profile, const Location& location) {
  std::vector<std::string_view> functions, function_files, files;
  std::vector<uint32_t> start_lines, lines;
  for (const Line& line : location.lines) {
    const Function& function = profile.functions[line.function];
    functions.emplace_back(function.name);
    function_files.emplace_back(profile.files[function.file]);
    start_lines.push_back(function.start_line);
    files.emplace_back(profile.files[line.file]);
    lines.push_back(line.line);
  }
  const Object& object = profile.objects[profile.functions[location.lines.back().function].object];
  std::string row;
  AppendFields(row, location.address, object.path, object.build_id, uint8_t(object.allocator),
               functions, function_files, start_lines, files, lines);
  return row;
}

// The ID of each sample's stack.
std::vector<uint64_t> DefineStacks(const Profile& profile, Definitions& frames,
                                   Definitions& stacks) {
  std::vector<uint64_t> frame_ids, stack_ids, stack;
  for (const Location& location : profile.locations) {
    std::string row = FrameFields(profile, location);
    frames.try_emplace(frame_ids.emplace_back(StableHash(row)), std::move(row));
  }
  std::vector<uint8_t> roots(profile.samples.size());
  for (size_t root = 1; root < kStackRoots.size(); ++root) {
    const std::vector<bool> found = FindSamplesWithRoot(profile, kStackRoots[root]);
    for (SampleId id = 0; id < roots.size(); ++id) {
      if (found[id]) roots[id] = uint8_t(root);
    }
  }
  // The schema stores stacks flat, so each distinct one is flattened once.
  std::unordered_map<NodeId, uint64_t> known;
  for (SampleId id = 0; id < roots.size(); ++id) {
    const auto [entry, added] = known.try_emplace(profile.samples[id].node);
    if (added) {
      stack.clear();
      for (const LocationId frame : profile.Stack(entry->first)) stack.push_back(frame_ids[frame]);
      std::string row;
      AppendField(row, stack);
      entry->second = (StableHash(row) & ~kStackRootMask) | roots[id];
      stacks.try_emplace(entry->second, std::move(row));
    }
    stack_ids.push_back(entry->second);
  }
  return stack_ids;
}

// Encodes the fields that all of a profile's rows start with.
std::string ProfileFields(const Shipment& shipment) {
  std::vector<std::string> metrics, warnings, warning_metrics;
  std::vector<uint8_t> accuracies;
  for (const Metric& metric : shipment.profile.metrics) {
    metrics.push_back(metric.name);
    accuracies.push_back(uint8_t(metric.accuracy));
  }
  for (const Warning& warning : shipment.profile.warnings) {
    warnings.push_back(warning.text);
    warning_metrics.push_back(absl::StrJoin(warning.metrics, ","));
  }
  const Provenance& made = shipment.profile.provenance;
  std::string row;
  AppendFields(row, uint32_t(made.start_unix_ns / kSecond), made.start_unix_ns, shipment.id,
               made.duration_ns, made.cpu_time_ns, made.event, made.requested_freq,
               made.heap_modes.ToText(), made.heap_sources.ToText(), made.sample_bytes, metrics,
               accuracies, warnings, warning_metrics);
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

// A row for each thread.
void AppendSamples(std::string& rows, const Shipment& shipment, const std::vector<uint64_t>& ids,
                   const std::vector<std::string_view>& columns) {
  struct Part {
    std::vector<SampleId> samples;
    std::vector<uint64_t> size_stack, size_max, size_objects, size_bytes;
  };
  const Profile& profile = shipment.profile;
  std::vector<Part> parts(profile.threads.size());
  for (SampleId id = 0; id < ids.size(); ++id)
    parts[profile.samples[id].thread].samples.push_back(id);
  for (const SizeCount& size : profile.sizes) {
    Part& part = parts[profile.samples[size.sample].thread];
    part.size_stack.push_back(ids[size.sample]);
    part.size_max.push_back(size.max_size);
    part.size_objects.push_back(size.objects);
    part.size_bytes.push_back(size.bytes);
  }
  const std::string start = ProfileFields(shipment);
  for (ThreadId thread = 0; thread < parts.size(); ++thread) {
    const Part& part = parts[thread];
    if (part.samples.empty()) continue;
    AppendThread(rows += start, profile, thread);
    AppendField(rows, OfSamples(ids, part.samples));
    for (const std::string_view name : columns) {
      const Metric* metric = FindMetric(profile, name);
      AppendField(rows, metric ? OfSamples(metric->values, part.samples) : std::vector<int64_t>());
    }
    AppendFields(rows, part.size_stack, part.size_max, part.size_objects, part.size_bytes);
  }
}

// Uploads the definitions that no host has uploaded today. That keeps `seen` current, so an
// operator can delete the definitions that only old samples need.
void UploadDefinitions(ClickHouse& server, const std::string& table, Definitions& definitions) {
  const auto today = static_cast<uint16_t>(Now(CLOCK_REALTIME) / kSecond / (24 * 3600));
  std::vector<uint64_t> ids;
  ids.reserve(definitions.size());
  for (const auto& definition : definitions) ids.push_back(definition.first);
  RowReader known =
      server.SelectWithIds("SELECT id FROM profd." + table +
                               " WHERE id IN ids AND toUInt16(seen) >= " + std::to_string(today),
                           ids);
  while (known.More()) definitions.erase(known.Read<uint64_t>());
  std::string rows;
  for (const auto& [id, fields] : definitions) {
    AppendFields(rows, id, today);
    rows += fields;
  }
  server.Insert(table, rows);
}

}  // namespace

void ClickHouseSink::Send(std::span<const Shipment> batch) {
  const std::vector<std::string_view> columns = FleetMetrics(CheckSchema(server_));
  Definitions frames, stacks;
  std::string rows;
  for (Shipment shipment : batch) {
    // Whoever queries the tables would add these up as totals.
    LeaveOutWindows(shipment.profile);
    AppendSamples(rows, shipment, DefineStacks(shipment.profile, frames, stacks), columns);
  }
  // Upload frames and stacks before samples, so that a report never finds a sample without names.
  UploadDefinitions(server_, "frames", frames);
  UploadDefinitions(server_, "stacks", stacks);
  server_.Insert("samples", rows);
}

}  // namespace profd
