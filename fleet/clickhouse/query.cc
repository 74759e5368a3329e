#include "fleet/clickhouse/query.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/clock.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/clickhouse/stack_lookup.h"
#include "fleet/labels.h"
#include "profile/formats/uncoded_warnings.h"
#include "profile/limits.h"
#include "profile/merge.h"
#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/warning_codes.h"
#include "profile/windows.h"

namespace profd {
namespace {

constexpr size_t kMaxFleetRows = 2'000'000;
// Many more than are shown, since a rare one may keep a gate from judging.
constexpr size_t kMaxFleetWarnings = 1000;

std::string LabelColumn(const std::string& key) {
  return key == kHostLabel ? "host" : "label_values[indexOf(label_keys, " + SqlString(key) + ")]";
}

std::string SqlTime(int64_t unix_ns) {
  return fmt::format("toDateTime({})", std::min<int64_t>(unix_ns / kSecond, INT32_MAX));
}

std::string Conditions(const Selection& selection) {
  std::string text = fmt::format("time >= {} AND time <= {} AND start_ns >= {} AND start_ns < {}",
                                 SqlTime(selection.since), SqlTime(selection.until),
                                 selection.since, selection.until);
  for (const auto& [key, values] : selection.where) {
    std::vector<std::string> literals;
    literals.reserve(values.size());
    for (const std::string& value : values) literals.push_back(SqlString(value));
    text += fmt::format(" AND {} IN ({})", LabelColumn(key), fmt::join(literals, ", "));
  }
  return text;
}

// FINAL drops the copies of a repeated upload that have not been merged away yet.
std::string SelectedRows(const Selection& selection) {
  return "FROM profd.samples FINAL WHERE " + Conditions(selection);
}

// A profile that is not in profd.samples is half uploaded or has expired, so it is left out.
std::string SelectedExtraRows(const Selection& selection, const ServerSchema& schema) {
  return fmt::format(
      "FROM profd.extra_samples FINAL WHERE {0} AND profile IN (SELECT profile FROM profd.{1} "
      "WHERE {0})",
      Conditions(selection), schema.Local("samples"));
}

// The selected rows of one table, and the metrics that it has columns for.
struct MetricSource {
  bool Holds(std::string_view metric) const { return std::ranges::count(metrics, metric) > 0; }

  std::string from;
  std::vector<std::string_view> metrics;
};

class FleetQuery {
 public:
  FleetQuery(ClickHouse& server, const Selection& selection, const FleetDetail& detail,
             const ServerSchema& schema)
      : server_(server),
        selection_(selection),
        detail_(detail),
        samples_{SelectedRows(selection), SampleMetrics()},
        extras_{SelectedExtraRows(selection, schema), ExtraMetrics(schema.version)} {}

  Profile Run() {
    ReadCensus();
    if (census_.profiles > 0) {
      ReadKinds();
      ReadExtraKinds();
      ReadWarnings();
      ReadSums();
    }
    Profile sum = builder_.Finish();
    NoteWindowsLeftOut(sum, metrics_without_windows_);
    for (Metric& metric : sum.metrics) {
      NoteMerged(metric, having_[metric.name], counted_, sum);
    }
    DescribeSum(selection_, census_, sum);
    WarnOfMetricsLeftOut(sum);
    if (missing_ == 0) return sum;
    MarkIncomplete(fmt::format("the server lacks {} stacks or frames, shown as {}; keep those "
                               "tables' rows as long as the samples",
                               missing_, kUnknownFrame),
                   sum);
    return sum;
  }

 private:
  void ReadCensus() {
    RowReader row =
        server_.Select("SELECT uniqExact(profile), uniqExact(host), min(start_ns), max(start_ns) " +
                       samples_.from);
    if (row.More())
      row.Into(census_.profiles, census_.hosts, census_.first_start, census_.last_start);
  }

  // Reads one row for each distinct combination of recording options.
  void ReadKinds() {
    RowReader rows = server_.Select(fmt::format(
        "SELECT {0}, count(), sum(duration_ns), sum(cpu_time_ns) FROM (SELECT DISTINCT profile, "
        "{0}, duration_ns, cpu_time_ns {1}) GROUP BY {0} ORDER BY event, heap_mode",
        "event, freq, heap_mode, heap_source, sample_bytes, metrics, accuracies", samples_.from));
    std::map<std::string, MetricCoverage> in_windows;
    while (rows.More()) {
      Provenance made;
      std::string heap_modes;
      std::string heap_sources;
      std::vector<std::string> metrics;
      std::vector<uint8_t> accuracies;
      uint64_t profiles = 0;
      rows.Into(made.event, made.requested_freq, heap_modes, heap_sources, made.sample_bytes,
                metrics, accuracies, profiles, made.duration_ns, made.cpu_time_ns);
      made.heap_modes = EnumSet<UsedHeapMode>::FromText(heap_modes);
      made.heap_sources = EnumSet<UsedHeapSource>::FromText(heap_sources);
      RowReader::Require(metrics.size() == accuracies.size());
      AddProvenance(made, counted_ == 0, builder_.profile().provenance);
      counted_ += profiles;
      for (size_t i = 0; i < metrics.size(); ++i) {
        if (!samples_.Holds(metrics[i])) {
          recorded_extras_[metrics[i]] += profiles;
          continue;
        }
        builder_.AddMetric(metrics[i], std::min(Accuracy{accuracies[i]}, Accuracy::kPartial));
        const bool has_only_shares =
            made.heap_modes.contains(UsedHeapMode::kWindows) && IsHeapMetric(metrics[i]);
        (has_only_shares ? in_windows : having_)[metrics[i]].Add(profiles, made.duration_ns);
      }
    }
    // The first release uploads counts from windows. They are kept only where there are no totals.
    for (const auto& [metric, coverage] : in_windows) {
      if (!having_.try_emplace(metric, coverage).second) metrics_without_windows_.push_back(metric);
    }
  }

  // A profile has no row here if it was uploaded before the schema was upgraded.
  void ReadExtraKinds() {
    const auto is_held = [&](const auto& entry) { return extras_.Holds(entry.first); };
    if (std::ranges::none_of(recorded_extras_, is_held)) return;
    RowReader rows = server_.Select(fmt::format(
        "SELECT {0}, count(), sum(duration_ns) FROM (SELECT DISTINCT profile, {0}, duration_ns "
        "{1}) GROUP BY {0} ORDER BY {0}",
        "metrics, accuracies", extras_.from));
    while (rows.More()) {
      std::vector<std::string> metrics;
      std::vector<uint8_t> accuracies;
      uint64_t profiles = 0;
      int64_t duration_ns = 0;
      rows.Into(metrics, accuracies, profiles, duration_ns);
      RowReader::Require(metrics.size() == accuracies.size());
      for (size_t i = 0; i < metrics.size(); ++i) {
        if (!extras_.Holds(metrics[i])) continue;
        builder_.AddMetric(metrics[i], std::min(Accuracy{accuracies[i]}, Accuracy::kPartial));
        having_[metrics[i]].Add(profiles, duration_ns);
      }
    }
  }

  void WarnOfMetricsLeftOut(Profile& sum) {
    for (const auto& [metric, recorded] : recorded_extras_) {
      const uint64_t uploaded = having_[metric].parts;
      if (uploaded >= recorded) continue;
      std::string text;
      if (extras_.Holds(metric)) {
        text = fmt::format("{} of the profiles came before the server had a column for {}; ",
                           recorded - uploaded, metric);
      } else if (FindMetricSpec(metric) != nullptr) {
        text = "the server's schema has no column for " + metric +
               "; upgrade it with 'profctl fleet init', or ";
      } else {
        text = "this profctl knows no column for " + metric + "; use a later one, or ";
      }
      sum.warnings.push_back(
          {warning_code::kFleetLacksColumn, text + "ask the hosts, without --fleet", {metric}});
    }
  }

  void ReadWarnings() {
    RowReader rows = server_.Select(
        fmt::format("SELECT text, about FROM (SELECT profile, warnings, warning_metrics {}) "
                    "ARRAY JOIN warnings AS text, warning_metrics AS about GROUP BY text, about "
                    "ORDER BY uniqExact(profile) DESC, text LIMIT {}",
                    samples_.from, kMaxFleetWarnings));
    while (rows.More()) {
      const auto text = rows.Read<std::string>();
      Warning& warning = builder_.profile().warnings.emplace_back(CodeOfStoredText(text), text);
      warning.metrics = absl::StrSplit(rows.Read<std::string>(), ',', absl::SkipEmpty());
    }
  }

  // Sums the arrays `values` by owner and by the arrays `keys`, of which the first holds stacks.
  RowReader SumArrays(const std::string& from, const std::vector<std::string>& keys,
                      const std::vector<std::string>& values) {
    std::vector<std::string> inner, joined, groups, sums;
    const auto add = [&](const std::string& expression) {
      std::string name = fmt::format("c{}", inner.size());
      inner.push_back(expression + " AS " + name);
      return name;
    };
    const RowKind kind = detail_.rows.kind;
    if (kind == RowKind::kLabel) groups = {add(LabelColumn(detail_.rows.label))};
    if (kind == RowKind::kProcess) groups = {add("pid"), add("process")};
    if (kind == RowKind::kThread) groups = {add("pid"), add("process"), add("tid"), add("thread")};
    for (const std::string& key : keys) {
      const std::string& name = joined.emplace_back(add(key));
      groups.push_back(detail_.stacks ? name : fmt::format("bitAnd({}, {})", name, kStackRootMask));
    }
    for (const std::string& value : values) {
      joined.push_back(add(fmt::format("arrayResize({}, length({}))", value, keys.front())));
      sums.push_back(", sum(" + joined.back() + ")");
    }
    return server_.Select(fmt::format(
        "SELECT {0}{1} FROM (SELECT {2} {3}) ARRAY JOIN {4} GROUP BY {0} ORDER BY {0} LIMIT {5}",
        fmt::join(groups, ", "), fmt::join(sums, ""), fmt::join(inner, ", "), from,
        fmt::join(joined, ", "), kMaxFleetRows + 1));
  }

  ThreadId ReadOwner(RowReader& row) {
    const RowKind kind = detail_.rows.kind;
    Process process;
    Thread thread;
    if (kind == RowKind::kProcess || kind == RowKind::kThread) row.Into(process.pid, process.name);
    if (kind == RowKind::kThread) row.Into(thread.tid, thread.name);
    if (kind == RowKind::kLabel) {
      const auto value = row.Read<std::string>();
      if (!value.empty()) thread.labels.push_back({detail_.rows.label, value});
    }
    const auto [entry, added] = processes_.try_emplace({process.pid, process.name});
    if (added) entry->second = builder_.AddProcess(process);
    thread.process = entry->second;
    return builder_.AddThread(thread);
  }

  struct Sums {
    ThreadId thread = 0;
    uint64_t stack = 0;
    std::vector<int64_t> values;
  };

  std::vector<Sums> Fetch(const std::string& from, const std::vector<std::string>& keys,
                          const std::vector<std::string>& values) {
    std::vector<Sums> all;
    for (RowReader rows = SumArrays(from, keys, values); rows.More();) {
      if (all.size() == kMaxFleetRows) {
        throw Error("the answer has over 2 million stacks; narrow it with --since or --where");
      }
      Sums& sums = all.emplace_back(Sums{ReadOwner(rows), rows.Read<uint64_t>()});
      sums.values.resize(keys.size() - 1 + values.size());
      for (int64_t& value : sums.values) rows.Into(value);
      stacks_.try_emplace(sums.stack);
    }
    return all;
  }

  void NameStacks() {
    if (detail_.stacks) {
      missing_ = LookUpStacks(server_, stacks_, builder_);
      return;
    }
    for (auto& [root, stack] : stacks_) {
      RowReader::Require(root < kStackRoots.size());
      stack = {builder_.AddNamedFrame(kStackRoots[root])};
    }
  }

  struct MetricSums {
    std::vector<MetricId> metrics;
    std::vector<Sums> rows;  // Each has a value for each of those metrics.
  };

  MetricSums FetchMetrics(const MetricSource& source) {
    MetricSums sums;
    std::vector<std::string> columns;
    for (MetricId id = 0; id < builder_.profile().metrics.size(); ++id) {
      const std::string& name = builder_.profile().metrics[id].name;
      if (!source.Holds(name)) continue;
      sums.metrics.push_back(id);
      const bool skips_windows = std::ranges::count(metrics_without_windows_, name) > 0;
      columns.push_back(skips_windows
                            ? fmt::format("arrayResize({1}, heap_mode = {0} ? 0 : length({1}))",
                                          SqlString(Spelling(UsedHeapMode::kWindows)), name)
                            : name);
    }
    if (!columns.empty()) sums.rows = Fetch(source.from, {"stack"}, columns);
    return sums;
  }

  void AddMetrics(const MetricSums& sums) {
    std::vector<int64_t> magnitudes(sums.metrics.size());
    for (const Sums& row : sums.rows) {
      const SampleId sample = builder_.AddSample(row.thread, stacks_[row.stack]);
      for (size_t i = 0; i < sums.metrics.size(); ++i) {
        AddMagnitude(row.values[i], magnitudes[i]);
        builder_.AddValue(sums.metrics[i], sample, row.values[i]);
      }
    }
  }

  void ReadSums() {
    const MetricSums samples = FetchMetrics(samples_);
    const MetricSums extras = FetchMetrics(extras_);
    std::vector<Sums> sizes;
    if (detail_.sizes && detail_.stacks && having_.contains(std::string(kAllocObjects))) {
      sizes = Fetch(samples_.from, {"size_stack", "size_max"}, {"size_objects", "size_bytes"});
    }
    NameStacks();
    AddMetrics(samples);
    AddMetrics(extras);
    for (const Sums& row : sizes) {
      builder_.profile().sizes.push_back({builder_.AddSample(row.thread, stacks_[row.stack]),
                                          uint64_t(row.values[0]), uint64_t(row.values[1]),
                                          uint64_t(row.values[2])});
    }
  }

  ClickHouse& server_;
  const Selection& selection_;
  const FleetDetail& detail_;
  const MetricSource samples_;
  const MetricSource extras_;
  ProfileBuilder builder_;
  Census census_;
  uint64_t counted_ = 0;  // Profiles read. It can exceed the census if uploads arrived since then.
  std::map<std::string, MetricCoverage> having_;  // Of those, the ones that have each metric.
  std::map<std::pair<int32_t, std::string>, ProcessId> processes_;
  // How many profiles recorded each metric that profd.samples has no column for.
  std::map<std::string, uint64_t> recorded_extras_;
  std::vector<std::string> metrics_without_windows_;
  FleetStacks stacks_;
  size_t missing_ = 0;
};

}  // namespace

Profile QueryFleet(ClickHouse& server, const Selection& selection, const FleetDetail& detail) {
  const ServerSchema schema = CheckSchema(server);
  CheckShards(server);
  return FleetQuery(server, selection, detail, schema).Run();
}

}  // namespace profd
