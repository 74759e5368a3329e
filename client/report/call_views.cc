#include "client/report/call_views.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "profile/call_tree.h"
#include "profile/metrics.h"

namespace profd {
namespace {

constexpr size_t kUsualTreeLines = 200;
constexpr size_t kUsualMatches = 5;
constexpr size_t kUsualNeighbours = 10;

void AddNeighbours(const Scene& scene, const Neighbours& of, const std::vector<RowShare>& shares,
                   const char* prefix, std::vector<TableRow>& table) {
  const size_t count =
      scene.options.limit == 0 ? shares.size() : std::min(shares.size(), kUsualNeighbours);
  const Scale scale = scene.ScaleOf(scene.metric);
  for (size_t i = 0; i < count; ++i) {
    TableRow& row = table.emplace_back(scene.NameRow(shares[i].row));
    row.prefix = prefix;
    row.figures = {scale.Show(shares[i].value), ShowShare(shares[i].value, of.cost.inclusive)};
  }
  if (count == shares.size()) return;
  table.push_back({.name = fmt::format("{} more", shares.size() - count),
                   .prefix = prefix,
                   .style = Style::kDim});
}

bool IsUnder(double threshold, int64_t value, int64_t total) {
  return 100 * std::abs(Fraction(value, total)) < threshold;
}

// Builds only the visible part of the tree and one node beyond it, since most of a large tree is
// hidden. No node can cost more than its row's total, so that total tells where a path may end.
CallTree BuildVisibleTree(const Scene& scene, double threshold, size_t depth) {
  const std::vector<Cost> costs = SumRows(scene.index, scene.metric);
  const int64_t total = Total(scene.metric);
  return BuildCallTree(scene.index, scene.metric, [&](RowId row, size_t level) {
    return level == depth || IsUnder(threshold, costs[row].inclusive, total);
  });
}

}  // namespace

PrunedTree PruneTree(const Scene& scene, double threshold, size_t depth) {
  const CallTree tree = BuildVisibleTree(scene, threshold, depth);
  PrunedTree pruned;
  std::vector<std::pair<uint32_t, size_t>> pending{{0, 0}};
  while (!pending.empty()) {
    const auto [id, level] = pending.back();
    pending.pop_back();
    const CallNode& node = tree[id];
    if (id != 0) pruned.lines.push_back({node.row, node.cost, level - 1});
    // NOLINTNEXTLINE(modernize-loop-convert): it would take a view, which clang-tidy cannot read.
    for (auto child = node.children.rbegin(); child != node.children.rend(); ++child) {
      if (IsUnder(threshold, tree[*child].cost.inclusive, tree[0].cost.inclusive)) {
        ++pruned.too_small;
      } else if (level == depth) {
        ++pruned.too_deep;
      } else {
        pending.emplace_back(*child, level + 1);
      }
    }
  }
  return pruned;
}

std::string RenderTree(const Scene& scene) {
  const PrunedTree tree = PruneTree(scene, scene.options.threshold, scene.options.depth);
  const int64_t total = Total(scene.metric);
  const Scale scale = scene.ScaleOf(scene.metric);
  const size_t count = scene.Shown(tree.lines.size(), kUsualTreeLines);
  std::vector<TableRow> table{{{"inclusive", "", "self"}, scene.RowTitle(), "object"}};
  for (const TreeLine& line : std::span(tree.lines).first(count)) {
    TableRow& row = table.emplace_back(scene.NameRow(line.row));
    row.prefix = std::string(line.depth, ' ');
    row.figures = {scale.Show(line.cost.inclusive), ShowShare(line.cost.inclusive, total),
                   line.cost.self == 0 ? "-" : ShowShare(line.cost.self, total)};
  }
  std::vector<std::string> hidden;
  if (tree.too_small > 0)
    hidden.push_back(
        fmt::format("{} under --threshold {}", tree.too_small, scene.options.threshold));
  if (tree.too_deep > 0)
    hidden.push_back(fmt::format("{} past --depth {}", tree.too_deep, scene.options.depth));
  std::string text = RenderTable(std::move(table), scene.terminal);
  if (!hidden.empty()) text += "Branches not shown: " + WrapList(hidden, scene.terminal.width);
  return text + RenderHiddenRows(tree.lines.size() - count, scene.terminal);
}

std::vector<Neighbours> FindNeighbours(const Scene& scene) {
  const std::vector<Cost> costs = SumRows(scene.index, scene.metric);
  std::vector<Neighbours> matches;
  std::map<RowId, size_t> places;
  for (const RowId row : FindMatchingRows(scene, costs)) {
    places[row] = matches.size();
    matches.push_back({row, costs[row]});
  }
  for (const auto& [caller, callee, value] : SumEdges(scene.index, scene.metric)) {
    if (places.contains(callee)) matches[places[callee]].callers.push_back({caller, value});
    if (places.contains(caller)) matches[places[caller]].callees.push_back({callee, value});
  }
  return matches;
}

std::string RenderCallers(const Scene& scene) {
  const std::vector<Neighbours> matches = FindNeighbours(scene);
  const size_t count = scene.Shown(matches.size(), kUsualMatches);
  const int64_t total = Total(scene.metric);
  const Scale scale = scene.ScaleOf(scene.metric);
  std::vector<TableRow> table{{{scene.metric.name, "of it", "of all"}, scene.RowTitle(), "object"}};
  for (const Neighbours& match : std::span(matches).first(count)) {
    if (table.size() > 1) table.emplace_back();
    const auto [self, inclusive] = match.cost;
    TableRow& row = table.emplace_back(scene.NameRow(match.row));
    row.figures = {scale.Show(inclusive), "", ShowShare(inclusive, total)};
    row.style = Style::kBold;
    AddNeighbours(scene, match, match.callers, "  called by ", table);
    table.push_back({{scale.Show(self), ShowShare(self, inclusive)}, "  itself"});
    AddNeighbours(scene, match, match.callees, "  calls ", table);
  }
  return RenderTable(std::move(table), scene.terminal) +
         RenderHiddenRows(matches.size() - count, scene.terminal);
}

}  // namespace profd
