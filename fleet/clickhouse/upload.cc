#include "fleet/clickhouse/upload.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "common/clock.h"
#include "fleet/clickhouse/sample_rows.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/hash.h"
#include "profile/metric_table.h"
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
  // This is asked each time, so that an upgrade takes effect without a restart.
  const uint32_t version = CheckSchema(server_).version;
  Definitions frames, stacks;
  std::string rows, extra_rows;
  for (Shipment shipment : batch) {
    // Whoever queries the tables would add these up as totals.
    LeaveOutWindows(shipment.profile);
    const std::vector<uint64_t> stack_ids = DefineStacks(shipment.profile, frames, stacks);
    rows += SampleRows(shipment, stack_ids);
    extra_rows += ExtraRows(shipment, stack_ids, version);
  }
  // Reports see a profile once it is in profd.samples, so all that it needs goes before.
  UploadDefinitions(server_, "frames", frames);
  UploadDefinitions(server_, "stacks", stacks);
  server_.Insert("extra_samples (" + ColumnNames(ExtraColumns(version)) + ")", extra_rows);
  server_.Insert("samples", rows);
  NoteLeftOut(batch, version);
}

void ClickHouseSink::NoteLeftOut(std::span<const Shipment> batch, uint32_t version) {
  for (const MetricSpec& metric : MetricTable()) {
    const auto has_it = [&](const Shipment& it) { return FindMetric(it.profile, metric.name); };
    if (metric.fleet_schema <= version) {
      left_out_.erase(metric.name);
    } else if (std::ranges::any_of(batch, has_it)) {
      left_out_.insert(metric.name);
    }
  }
}

std::string ClickHouseSink::Shortfall() const {
  if (left_out_.empty()) return "";
  return fmt::format(
      "profiles are uploaded without {}, since {} has an older schema; to upgrade it, run profctl "
      "fleet init",
      fmt::join(left_out_, ", "), server_.url());
}

}  // namespace profd
