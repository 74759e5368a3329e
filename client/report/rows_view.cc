#include <algorithm>
#include <map>
#include <set>

#include "client/report/allocation_sites.h"
#include "client/report/quantities.h"
#include "client/report/views.h"
#include "client/report/wait_facts.h"
#include "profile/heap.h"
#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/peaks.h"
#include "profile/waits.h"

namespace profd {
namespace {

constexpr size_t kFewestRows = 6;
constexpr size_t kSitesAlwaysDescribed = 3;
constexpr size_t kSitesDescribed = 5;
// The smallest share of the allocations for which a row is shown, and for which it gets a note on
// its callers.
constexpr double kHeavyShare = 0.03;
constexpr double kSiteShare = 0.05;

struct MetricColumn {
  MetricColumn(const Scene& scene, const Metric& shown)
      : metric(&shown),
        total(Total(shown)),
        scale(scene.ScaleOf(shown)),
        costs(SumRows(scene.index, shown)),
        ranked(SortRows(scene.index, costs, scene.options.cum)) {}

  std::string Show(int64_t value) const { return value == 0 ? "-" : scale.Show(value); }
  std::string Share(int64_t value) const { return value == 0 ? "-" : ShowShare(value, total); }

  const Metric* metric;
  int64_t total;
  Scale scale;
  std::vector<Cost> costs;
  std::vector<RowId> ranked;
};

// The metrics that go beside the chosen one.
std::vector<std::string_view> CompanionsOf(const Scene& scene) {
  const MetricSpec* spec = FindMetricSpec(scene.metric.name);
  const bool is_overview = scene.options.metric.empty();
  // The overview of a recording without CPU samples leads with allocations, and keeps its columns.
  const bool has_companion =
      spec != nullptr && !spec->companion.empty() && !(is_overview && spec->name == kAllocObjects);
  if (scene.metric.name == kWall && !scene.profile.lock_waits.empty()) return {kCpu, kBlocking};
  if (has_companion) return {spec->companion};
  if (scene.metric.name == kResident) return {};
  if (!is_overview) return {};
  return {kAllocObjects, kAllocSpace, kCalls};
}

std::string ColumnTitle(const Profile& profile, const std::string& metric) {
  if (metric == kPeakSpace && FindPeaks(profile).is_sum()) return "at peaks";
  const MetricSpec* spec = FindMetricSpec(metric);
  return spec != nullptr && !spec->column.empty() ? std::string(spec->column) : metric;
}

class RowsView {
 public:
  explicit RowsView(const Scene& scene) : scene_(&scene) {
    columns_.emplace_back(scene, scene.metric);
    for (const std::string_view name : CompanionsOf(scene)) {
      const Metric* metric = FindMetric(scene.profile, name);
      if (metric != nullptr && metric != &scene.metric) columns_.emplace_back(scene, *metric);
    }
    if (scene.metric.name == kInuseSpace || scene.metric.name == kInuseObjects) {
      runtime_ = SumRows(scene.index, RuntimePart(scene.profile, scene.metric));
    }
  }

  std::string Render(size_t lines) {
    const std::vector<RowId> all = AllRows();
    if (all.empty()) return "Nothing was measured.\n";
    // The titles and the last line take two.
    lines -= std::min(lines, DescribeSites(lines) + DescribeLocks() + 2);
    const size_t count = scene_->Shown(all.size(), std::max(lines, kFewestRows));
    const std::set<RowId> chosen = Choose(all, count);
    std::vector<TableRow> table{Titles()};
    for (const RowId row : all) {
      if (chosen.contains(row)) table.push_back(MakeRow(row));
    }
    return RenderTable(std::move(table), scene_->terminal) +
           RenderHiddenRows(all.size() - count, scene_->terminal);
  }

 private:
  int64_t Leading(const Cost& cost) const {
    return scene_->options.cum ? cost.inclusive : cost.self;
  }

  // Returns the rows in display order: those with a cost of their own, column by column, and then
  // those that only call others.
  std::vector<RowId> AllRows() const {
    std::vector<RowId> rows;
    std::vector<bool> seen(scene_->index.names().size());
    const auto add = [&](RowId row) {
      if (!seen[row]) rows.push_back(row);
      seen[row] = true;
    };
    for (const MetricColumn& column : columns_) {
      for (const RowId row : column.ranked) {
        if (Leading(column.costs[row]) != 0) add(row);
      }
    }
    for (const RowId row : columns_.front().ranked) add(row);
    return rows;
  }

  // Up to half of the rows shown are the top rows of the other columns, whatever their CPU time.
  std::set<RowId> Choose(const std::vector<RowId>& all, size_t count) const {
    std::set<RowId> chosen;
    const size_t places = scene_->options.metric.empty() ? count / 2 : 0;
    for (size_t rank = 0; rank < places; ++rank) {
      for (size_t i = 1; i < columns_.size() && chosen.size() < places; ++i) {
        const MetricColumn& column = columns_[i];
        if (rank >= column.ranked.size()) continue;
        const int64_t value = Leading(column.costs[column.ranked[rank]]);
        const double least = column.metric->name == kCalls ? 0 : kHeavyShare;
        if (Fraction(value, column.total) > least) chosen.insert(column.ranked[rank]);
      }
    }
    for (auto row = all.begin(); chosen.size() < count; ++row) chosen.insert(*row);
    return chosen;
  }

  // Returns the number of lines that it adds, which is up to about a third of `room`.
  size_t DescribeSites(size_t room) {
    if (scene_->options.rows.kind != RowKind::kFunction || scene_->options.cum) return 0;
    const auto column =
        std::ranges::find_if(columns_, [](auto& c) { return IsHeapMetric(c.metric->name); });
    if (column == columns_.end()) return 0;
    sites_ = SumAllocationSites(scene_->index, *column->metric);
    size_t lines = 0;
    for (size_t rank = 0; rank < std::min(kSitesDescribed, column->ranked.size()); ++rank) {
      if (rank >= kSitesAlwaysDescribed && 3 * lines >= room) break;
      const RowId row = column->ranked[rank];
      if (Fraction(column->costs[row].self, column->total) < kSiteShare || IsRuntime(row)) continue;
      notes_[row] = DescribeAllocationSite(*scene_, *column->metric, row, sites_[row]);
      lines += notes_[row].size();
    }
    return lines;
  }

  // Returns the number of lines that it adds.
  size_t DescribeLocks() {
    if (scene_->metric.name != kWall && scene_->metric.name != kWait) return 0;
    const std::map<RowId, std::vector<RowShare>> holders = SumLockHolders(scene_->index);
    const WaitSums causes = SumByCause(scene_->profile);
    size_t lines = 0;
    for (const RowId row : columns_.front().ranked) {
      const auto found = holders.find(row);
      if (found == holders.end() || lines == kSitesAlwaysDescribed) continue;
      int64_t waited = 0;
      for (const RowShare& holder : found->second) waited += holder.value;
      if (Fraction(waited, causes.at(static_cast<size_t>(WaitCause::kLock))) < kSiteShare) continue;
      notes_[row].push_back(DescribeLockHolders(*scene_, found->second, waited));
      ++lines;
    }
    return lines;
  }

  bool IsRuntime(RowId row) const {
    return !runtime_.empty() && runtime_[row].inclusive != 0 &&
           runtime_[row].inclusive == columns_.front().costs[row].inclusive;
  }

  bool ShowsInclusiveValues() const { return !scene_->options.metric.empty(); }

  // In a table of allocations, a row's main line says more than its object.
  bool ShowsPlaces() const {
    return !sites_.empty() && IsHeapMetric(scene_->metric.name) && scene_->profile.files.size() > 1;
  }

  TableRow Titles() const {
    TableRow titles{{ColumnTitle(scene_->profile, scene_->metric.name), "self", "inclusive"},
                    scene_->RowTitle(),
                    scene_->options.rows.kind == RowKind::kLine ? "function" : "object"};
    if (ShowsInclusiveValues()) titles.figures.emplace_back("share");
    if (columns_.front().scale.whole) titles.figures = {titles.figures[0], "inclusive"};
    if (ShowsPlaces()) titles.detail = "at";
    for (size_t i = 1; i < columns_.size(); ++i)
      titles.figures.push_back(ColumnTitle(scene_->profile, columns_[i].metric->name));
    return titles;
  }

  TableRow MakeRow(RowId id) const {
    const MetricColumn& first = columns_.front();
    const auto [self, inclusive] = first.costs[id];
    TableRow row = scene_->NameRow(id);
    row.figures = {first.Show(self), first.Share(self), first.Share(inclusive)};
    if (ShowsInclusiveValues()) row.figures.insert(row.figures.end() - 1, first.Show(inclusive));
    if (first.scale.whole) row.figures = {first.Share(self), first.Share(inclusive)};
    if (const auto sites = sites_.find(id);
        ShowsPlaces() && sites != sites_.end() && !sites->second.empty()) {
      const std::string place = PlaceOf(scene_->profile, sites->second.front());
      if (!place.empty()) row.detail = place;
    }
    for (size_t i = 1; i < columns_.size(); ++i) {
      row.figures.push_back(columns_[i].Show(Leading(columns_[i].costs[id])));
    }
    if (IsRuntime(id) && row.name != kRuntimeFrame) {
      row.suffix += " " + std::string(kRuntimeFrame);
      row.style = Style::kDim;
    }
    if (const auto notes = notes_.find(id); notes != notes_.end()) row.notes = notes->second;
    return row;
  }

  const Scene* scene_;
  std::vector<MetricColumn> columns_;  // The chosen metric first.
  std::vector<Cost> runtime_;          // The runtime's part of what is in use.
  std::map<RowId, std::vector<AllocationSite>> sites_;
  std::map<RowId, std::vector<std::string>> notes_;
};

}  // namespace

std::string RenderRows(const Scene& scene, size_t lines) { return RowsView(scene).Render(lines); }

}  // namespace profd
