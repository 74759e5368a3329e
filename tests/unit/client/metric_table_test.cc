// Everything that follows from the table of metrics does so for each of its rows, and the docs and
// the manual page list the same rows.

#include "profile/metric_table.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>

#include "client/commands/commands.h"
#include "client/commands/top/top_view.h"
#include "client/report/report.h"
#include "common/error.h"
#include "fleet/clickhouse/schema.h"
#include "profile/merge.h"
#include "tests/support/files.h"
#include "tests/unit/profile/sketch.h"

namespace profd::test {
namespace {

Profile ProfileWith(const MetricSpec& metric) {
  return ProfileOf(std::string(metric.name), {{"main;work", 7}});
}

// The text between the first `start` and the next `end`.
std::string TextBetween(const std::string& text, const std::string& start, const std::string& end) {
  const size_t at = text.find(start);
  REQUIRE_MESSAGE(at != std::string::npos, start);
  const size_t first = at + start.size();
  return text.substr(first, text.find(end, first) - first);
}

TEST_CASE("each row of the metric table is whole, and clashes with no other") {
  std::set<std::string_view> names;
  std::set<char> keys = {'f', 'o', 't', 'i', 'a', ' ', 'q'};  // top's own.
  for (const MetricSpec& metric : MetricTable()) {
    CAPTURE(metric.name);
    CHECK(names.insert(metric.name).second);
    CHECK(std::set{kNanosecondsUnit, kCountUnit, kBytesUnit}.contains(metric.unit));
    REQUIRE((metric.is_recorded != nullptr));
    CHECK(!metric.is_recorded({.freq = 0, .heap = HeapMode::kOff}));
    CHECK(metric.how_to_record.starts_with("--"));
    CHECK(!metric.title.empty());
    CHECK((metric.companion.empty() || FindMetricSpec(metric.companion) != nullptr));
    CHECK(metric.top_title.empty() == (metric.top_key == 0));
    CHECK((metric.top_key == 0 || keys.insert(metric.top_key).second));
    CHECK(metric.fleet_schema >= 1);
  }
}

TEST_CASE("each metric is a flag, and reaches the help, every format, top and the fleet") {
  const std::string help = ParseCommandLine({"report", "--help"}).help;
  for (const MetricSpec& metric : MetricTable()) {
    const std::string name(metric.name);
    CAPTURE(name);
    CHECK(ParseCommandLine({"report", "--" + name}).view.metric == name);
    CHECK(Contains(TextBetween(help, "--metric METRIC", ";"), " " + name));
    const Profile profile = ProfileWith(metric);
    CHECK(profile.metrics.front().unit == metric.unit);
    for (const Format format :
         {Format::kTable, Format::kJson, Format::kFolded, Format::kCallgrind}) {
      CHECK(Contains(RenderReport(profile, {.metric = name, .format = format}, {}), "work"));
    }
    CHECK(Contains(RenderReport(profile, {.format = Format::kHtml}, {}),
                   fmt::format(R"("title":"{}")", metric.title)));
    const TopContents top{.table = MakeTopTable({}, profile, {})};
    CHECK(Contains(TopView().Render(top, {}, {}, 24), "work") == !metric.top_title.empty());
    const std::string columns =
        metric.fleet_schema == 1 ? SampleColumns() : ExtraColumns(metric.fleet_schema);
    CHECK(Contains(columns, " " + name + " Array(Int64)"));
    CHECK(std::ranges::count(Split(" " + ColumnNames(columns), ','), " " + name) == 1);
    const std::string remedy = "record with " + std::string(metric.how_to_record);
    CHECK_THROWS_WITH_AS(ChooseMetric(Profile{}, name), doctest::Contains(remedy.c_str()), Error);
  }
}

TEST_CASE("a sum of profiles warns as each metric's row says") {
  for (const MetricSpec& metric : MetricTable()) {
    CAPTURE(metric.name);
    Profile sum = MergeProfiles({ProfileWith(metric), ProfileWith(metric)});
    DescribeSum({}, {.profiles = 2, .first_start = 0}, sum);
    CHECK(Total(sum.metrics.front()) == 14);
    std::string codes;
    for (const Warning& warning : WarningsAbout(sum, metric.name)) codes += warning.code;
    CHECK(codes == (metric.merge == MetricMerge::kPeak    ? "merge_sums_peaks"
                    : metric.merge == MetricMerge::kLevel ? "merge_sums_inuse"
                                                          : ""));
  }
}

TEST_CASE("the docs and the manual page list the metrics of the table, and no others") {
  // Each expected line stops short of the metric's meaning, which only the docs give.
  const std::vector<std::string> documented =
      Split(TextBetween(ReadFile(SourcePath("docs/reports.md")),
                        "| metric | unit | record with | meaning |\n|---|---|---|---|\n", "\n\n"),
            '\n');
  REQUIRE(documented.size() == MetricTable().size());
  std::string names;
  for (size_t i = 0; i < documented.size(); ++i) {
    const MetricSpec& metric = MetricTable()[i];
    std::string row = documented[i];
    std::erase(row, '`');
    const std::string start =
        fmt::format("| {} | {} | {} | ", metric.name, metric.unit, metric.how_to_record);
    CHECK(row.substr(0, start.size()) == start);
    names += i == 0 ? "" : i + 1 < documented.size() ? ", " : " and ";
    names += metric.name;
  }
  std::string page = ReadFile(SourcePath("client/man/profctl.1"));
  std::ranges::replace(page, '\n', ' ');
  CHECK(TextBetween(page, R"(" METRIC" One of )", ".") == names);
}

TEST_CASE("version 1 of the fleet's schema has the columns that were released") {
  CHECK(SampleColumns() ==
        "time DateTime, start_ns Int64, profile UInt64, duration_ns Int64, cpu_time_ns Int64, "
        "event String, freq UInt32, heap_mode String, heap_source String, sample_bytes UInt64, "
        "metrics Array(String), accuracies Array(UInt8), warnings Array(String), "
        "warning_metrics Array(String), part UInt32, host String, pid Int32, process String, "
        "tid Int32, thread String, label_keys Array(String), label_values Array(String), "
        "stack Array(UInt64), cpu Array(Int64), samples Array(Int64), cycles Array(Int64), "
        "page_faults Array(Int64), alloc_objects Array(Int64), alloc_space Array(Int64), "
        "inuse_objects Array(Int64), inuse_space Array(Int64), peak_space Array(Int64), "
        "temp_objects Array(Int64), calls Array(Int64), size_stack Array(UInt64), "
        "size_max Array(UInt64), size_objects Array(UInt64), size_bytes Array(UInt64)");
}

}  // namespace
}  // namespace profd::test
