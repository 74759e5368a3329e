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
constexpr size_t kUsualLeaks = 10;
constexpr size_t kUsualLeakFrames = 10;

std::string ShowSizeLimit(uint64_t size) {
  constexpr std::string_view kPrefixes = "KMGTPE";
  size_t steps = 0;
  for (; size >= 1024 && size % 1024 == 0; size /= 1024) ++steps;
  return std::to_string(size) + (steps == 0 ? " B" : std::string{' ', kPrefixes[steps - 1]} + "iB");
}

// The frames of a leak, down to main.
void AddLeakRows(const Scene& scene, const Leak& leak, std::vector<TableRow>& table) {
  const size_t first = table.size();
  const size_t depth =
      scene.options.limit ? scene.options.depth : std::min(scene.options.depth, kUsualLeakFrames);
  for (const LocationId id : scene.profile.Stack(leak.stack)) {
    const Line& line = scene.profile.locations[id].lines.front();
    const Function& function = scene.profile.functions[line.function];
    if (function.name.starts_with("__libc_start_") && table.size() > first) break;
    if (table.size() - first == depth) {
      table.push_back({.name = "...", .prefix = "  ", .style = Style::kDim});
      break;
    }
    const std::string place =
        line.file == 0 ? std::string(BaseName(scene.profile.objects[function.object].path))
                       : std::string(BaseName(scene.profile.files[line.file])) + ":" +
                             std::to_string(line.line);
    table.push_back(
        {.name = function.name, .detail = place, .prefix = table.size() > first ? "  " : ""});
    if (function.name == "main") break;
  }
  if (table.size() == first) table.push_back({.name = std::string(kUnknownFrame)});
  table[first].figures = {ShowBytes(leak.bytes), ShowCount(leak.objects)};
}

// If one wrapper leads every size class the table says little, so this describes its callers.
std::string DescribeDominantSite(const Scene& scene) {
  if (scene.options.rows.kind != RowKind::kFunction) return "";
  const std::vector<Cost> costs = SumRows(scene.index, scene.metric);
  const auto top = std::ranges::max_element(costs, {}, &Cost::self);
  const auto site = static_cast<RowId>(top - costs.begin());
  if (Fraction(top->self, Total(scene.metric)) <= 0.5) return "";
  std::string notes;
  for (const std::string& note : DescribeAllocationSite(scene, scene.metric, site))
    notes += Printable(note) + "\n";
  if (notes.empty()) return "";
  return "\n" +
         ShowShares(scene.index, {{site, top->self}}, Total(scene.metric), scene.terminal.width) +
         " of all sizes\n" + notes;
}

std::string ShowBlocks(const Leak& sum) {
  return ShowCounted(sum.bytes, "byte") + " in " + ShowCounted(sum.objects, "block");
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

std::string RenderLeaks(const Scene& scene) {
  std::vector<Leak> leaks = FindLeaks(scene.profile);
  Leak leaked;
  Leak runtime;
  for (const Leak& leak : leaks) {
    (leak.runtime ? runtime : leaked).bytes += leak.bytes;
    (leak.runtime ? runtime : leaked).objects += leak.objects;
  }
  std::erase_if(leaks, [](const Leak& leak) { return leak.runtime; });
  std::string text = leaks.empty() ? "No leaks: the program holds no blocks.\n"
                                   : "Not freed: " + ShowBlocks(leaked) + "\n";
  if (runtime.objects > 0) {
    text += WrapText("[runtime] " + ShowBlocks(runtime) +
                         ", which the C and C++ runtimes keep for themselves, not counted as leaks",
                     scene.terminal.width);
  }
  if (leaks.empty()) return text;
  const size_t count = scene.Shown(leaks.size(), kUsualLeaks);
  std::vector<TableRow> table{{{"bytes", "blocks"}, "allocated by", "at"}};
  for (size_t i = 0; i < count; ++i) AddLeakRows(scene, leaks[i], table);
  return text + "\n" + RenderTable(std::move(table), scene.terminal) +
         RenderHiddenRows(leaks.size() - count, scene.terminal);
}

}  // namespace profd
