#include "client/commands/top/top_view.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "client/report/table.h"
#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/rows.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr size_t kTopWarnings = 3;

// A column is an index into MetricTable(), and these hold a value for each.
using TopValues = std::vector<int64_t>;

// IDs differ from one reading to the next, so rows are keyed by name and object.
struct TopSums {
  std::map<std::pair<std::string, std::string>, TopValues> rows;
  TopValues totals = TopValues(MetricTable().size());
};

std::vector<size_t> RecordedColumns(const Profile& profile) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < MetricTable().size(); ++column) {
    const MetricSpec& spec = MetricTable()[column];
    if (!spec.top_title.empty() && FindMetric(profile, spec.name) != nullptr) {
      columns.push_back(column);
    }
  }
  return columns;
}

// Adds a reading, or with a negative sign subtracts it. Only a metric that accumulates is
// subtracted: what is in use is shown as it stands.
void AddReading(const Profile& profile, int sign, const TopSettings& settings, TopSums& sums) {
  const RowIndex index(profile, settings.rows);
  for (const size_t column : RecordedColumns(profile)) {
    const MetricSpec& spec = MetricTable()[column];
    if (sign < 0 && spec.merge != MetricMerge::kSum) continue;
    const Metric& metric = *FindMetric(profile, spec.name);
    sums.totals[column] += sign * Total(metric);
    const std::vector<Cost> costs = SumRows(index, metric);
    for (RowId row = 0; row < costs.size(); ++row) {
      const int64_t value = settings.inclusive ? costs[row].inclusive : costs[row].self;
      if (value == 0) continue;
      const RowName& name = index.names()[row];
      TopValues& values = sums.rows[{name.name, name.object}];
      values.resize(MetricTable().size());
      values[column] += sign * value;
    }
  }
}

std::string TopTotals(const Profile& profile, const TopSums& sums) {
  std::string text;
  for (const size_t column : RecordedColumns(profile)) {
    const Metric& metric = *FindMetric(profile, MetricTable()[column].name);
    text += std::string(text.empty() ? "" : ", ") + std::string(MetricTable()[column].top_title) +
            " " + ShowQuantity(sums.totals[column], metric.unit);
    if (metric.accuracy != Accuracy::kExact) {
      text += " (" + std::string(AccuracyName(metric.accuracy)) + ")";
    }
  }
  return text;
}

std::vector<TableRow> TopRows(const Profile& profile, const TopSums& sums,
                              const TopSettings& settings, size_t limit) {
  const std::vector<size_t> columns = RecordedColumns(profile);
  size_t sorted = columns.empty() ? 0 : columns.front();
  for (const size_t column : columns) {
    if (MetricTable()[column].name == settings.metric) sorted = column;
  }
  std::vector<const decltype(sums.rows)::value_type*> order;
  for (const auto& row : sums.rows) {
    if (std::ranges::max(row.second) > 0) order.push_back(&row);
  }
  std::ranges::sort(order, [&](const auto* a, const auto* b) {
    return std::tie(b->second[sorted], b->second, a->first) <
           std::tie(a->second[sorted], a->second, b->first);
  });
  order.resize(std::min(order.size(), limit));

  std::vector<TableRow> rows = {{.name = "NAME"}};
  for (const size_t column : columns) {
    rows[0].figures.push_back((column == sorted ? "*" : "") +
                              std::string(MetricTable()[column].top_title));
  }
  for (const auto* entry : order) {
    const auto& [name, values] = *entry;
    TableRow& row = rows.emplace_back(
        TableRow{.name = name.first, .detail = std::string(BaseName(name.second))});
    for (const size_t column : columns) {
      const std::string_view metric = MetricTable()[column].name;
      const std::string figure = metric == kCpu ? ShowShare(values[column], sums.totals[column])
                                                : ShowQuantity(values[column], UnitOf(metric));
      row.figures.push_back(values[column] > 0 ? figure : "-");
    }
  }
  return rows;
}

std::string TopKeys(const Profile& profile) {
  std::string text = "sort:";
  for (const size_t column : RecordedColumns(profile))
    text += std::string(" ") + MetricTable()[column].top_key;
  return text + "  rows: f o t  i inclusive  a since start  space pause  q quit";
}

}  // namespace

void PressKey(char key, TopSettings& settings) {
  for (const MetricSpec& spec : MetricTable()) {
    if (!spec.top_title.empty() && spec.top_key == key) settings.metric = spec.name;
  }
  if (key == 'f') settings.rows.kind = RowKind::kFunction;
  if (key == 'o') settings.rows.kind = RowKind::kObject;
  if (key == 't') settings.rows.kind = RowKind::kThread;
  if (key == 'i') settings.inclusive = !settings.inclusive;
  if (key == 'a') settings.since_start = !settings.since_start;
  if (key == ' ') settings.paused = !settings.paused;
  if (key == 'q') settings.quit = true;
}

std::string RenderTop(const Profile& earlier, const Profile& now, const std::string& title,
                      const TopSettings& settings, const Terminal& terminal, size_t height) {
  TopSums sums;
  AddReading(now, 1, settings, sums);
  if (!settings.since_start) AddReading(earlier, -1, settings, sums);
  const auto line = [&](const std::string& text, Style style) {
    return Styled(CutEnd(Printable(text), terminal.width), style, terminal);
  };
  const int64_t span =
      now.provenance.duration_ns - (settings.since_start ? 0 : earlier.provenance.duration_ns);
  std::string text = line(title, Style::kBold) + "\n";
  text += line(std::string(settings.inclusive ? "Inclusive" : "Self") + " cost in " +
                   (settings.since_start ? "all " : "the last ") + ShowTime(span) +
                   (settings.paused ? ", paused" : ""),
               Style::kPlain) +
          "\n";
  text += line(TopTotals(now, sums), Style::kPlain) + "\n";
  for (size_t i = 0; i < std::min(now.warnings.size(), kTopWarnings); ++i) {
    text += line("warning: " + now.warnings[i].text, Style::kYellow) + "\n";
  }
  text +=
      "\n" + RenderTable(TopRows(now, sums, settings, settings.limit > 0 ? settings.limit : height),
                         terminal);

  size_t end = 0;
  text.append(height, '\n');
  for (size_t lines = 1; lines < height; ++lines) end = text.find('\n', end) + 1;
  return text.substr(0, end) + line(TopKeys(now), Style::kDim);
}

}  // namespace profd
