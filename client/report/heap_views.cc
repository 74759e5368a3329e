#include <algorithm>
#include <cmath>

#include "client/report/allocation_sites.h"
#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "client/report/views.h"
#include "profile/heap.h"
#include "profile/metrics.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr size_t kBarWidth = 10;

std::string ShowSizeLimit(uint64_t size) {
  constexpr std::string_view kPrefixes = "KMGTPE";
  size_t steps = 0;
  for (; size >= 1024 && size % 1024 == 0; size /= 1024) ++steps;
  return std::to_string(size) + (steps == 0 ? " B" : std::string{' ', kPrefixes[steps - 1]} + "iB");
}

// If one wrapper leads every size class the table says little, so this describes its callers.
std::string DescribeDominantSite(const Scene& scene) {
  if (scene.options.rows.kind != RowKind::kFunction) return "";
  const std::vector<Cost> costs = SumRows(scene.index, scene.metric);
  const auto top = std::ranges::max_element(costs, {}, &Cost::self);
  const auto site = static_cast<RowId>(top - costs.begin());
  if (Fraction(top->self, Total(scene.metric)) <= 0.5) return "";
  std::string notes;
  for (const std::string& note : DescribeAllocationSite(
           scene, scene.metric, site, SumAllocationSites(scene.index, scene.metric)[site]))
    notes += Printable(note) + "\n";
  if (notes.empty()) return "";
  return "\n" +
         ShowShares(scene.index, {{site, top->self}}, Total(scene.metric), scene.terminal.width) +
         " of all sizes\n" + notes;
}

}  // namespace

std::string RenderSizes(const Scene& scene) {
  const bool by_bytes = scene.metric.name == kAllocSpace;
  const std::vector<SizeClass> classes = SumSizes(scene.index, by_bytes);
  const auto weight = [&](const SizeClass& size) { return by_bytes ? size.bytes : size.objects; };
  int64_t total = 0;
  for (const SizeClass& size : classes) total += weight(size);
  const int64_t most = weight(*std::ranges::max_element(classes, {}, weight));
  constexpr size_t kFiguresWidth = 50;
  const size_t room = scene.terminal.width - std::min(scene.terminal.width, kFiguresWidth);
  std::vector<TableRow> table{{{"up to", "mallocs", "bytes", "share", ""}, "top callers"}};
  for (const SizeClass& size : classes) {
    std::string bar(static_cast<size_t>(std::lround(kBarWidth * Fraction(weight(size), most))),
                    '#');
    bar.resize(kBarWidth, ' ');
    table.push_back({.figures = {ShowSizeLimit(size.max_size), ShowCount(size.objects),
                                 ShowBytes(size.bytes), ShowShare(weight(size), total), bar},
                     .name = ShowShares(scene.index, size.callers, weight(size), room),
                     .style = weight(size) == most ? Style::kBold : Style::kPlain,
                     .verbatim = true});
  }
  return RenderTable(std::move(table), scene.terminal) + DescribeDominantSite(scene);
}

}  // namespace profd
