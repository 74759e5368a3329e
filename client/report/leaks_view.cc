#include <algorithm>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "client/report/views.h"
#include "profile/leaks.h"
#include "profile/metrics.h"
#include "profile/own_code.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr size_t kUsualLeaks = 10;
constexpr size_t kUsualLeakFrames = 10;

std::string ShowGrowthRate(int64_t growth) {
  return (growth > 0 ? "+" : "") + ShowBytes(growth) + "/s";
}

// The frames of a leak, down to main.
void AddLeakRows(const Scene& scene, const Leak& leak, bool is_live, std::vector<TableRow>& table) {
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
                       : PlaceOf(scene.profile, {line.file, line.line});
    table.push_back(
        {.name = function.name, .detail = place, .prefix = table.size() > first ? "  " : ""});
    if (function.name == "main") break;
  }
  if (table.size() == first) table.push_back({.name = std::string(kUnknownFrame)});
  TableRow& row = table[first];
  row.figures = {ShowBytes(leak.bytes), ShowCount(leak.objects)};
  if (!leak.through.empty()) row.suffix += " (" + Printable(leak.through) + ")";
  if (!is_live) return;
  const std::string growth = ShowGrowthRate(leak.growth) + (leak.may_replace_older ? "?" : "");
  row.figures.insert(row.figures.begin(), leak.growth == 0 ? "-" : growth);
  row.figures.push_back(leak.mean_age_ns ? ShowTime(*leak.mean_age_ns) : "exited");
}

std::string ShowBlocks(const Leak& sum) {
  return ShowCounted(sum.bytes, "byte") + " in " + ShowCounted(sum.objects, "block");
}

std::string DescribeUnseen(const Profile& profile) {
  if (profile.provenance.heap_sources.contains(UsedHeapSource::kPages)) return "";
  if (FindMetric(profile, kResident) != nullptr && profile.provenance.attached) {
    return " No mapping made since the attach keeps growing.";
  }
  return " Memory from mmap or the program's own pools is not seen; --resident shows it.";
}

// Claims only what was seen, from the start of the recording.
std::string Summarize(const Profile& profile, const Leak& held, const Leak& mapped) {
  const std::string half = " the last " + ShowTime(profile.provenance.duration_ns / 2);
  const std::string unseen = DescribeUnseen(profile);
  const int64_t gone = BytesLeftAtExit(profile);
  const std::string left = gone > 0 ? " Processes that have exited left " + ShowBytes(gone) +
                                          ", which is held no longer."
                                    : "";
  if (mapped.growth > 0) {
    return "Growth over" + half + ": " + ShowGrowthRate(held.growth + mapped.growth) +
           ". Mapped since the attach and growing: " + ShowBytes(mapped.bytes) + " resident in " +
           ShowCounted(mapped.objects, "range") +
           (held.objects == 0 ? "."
                              : ". Allocated and not freed: " + ShowBlocks(held) + "." + left);
  }
  const std::string since = profile.provenance.attached ? " since the attach" : "";
  if (held.objects == 0) {
    return "No leaks among the blocks allocated" + (since.empty() ? " in the recording" : since) +
           ": all were freed." + unseen;
  }
  if (!HasLiveHeap(profile)) return "Not freed" + since + ": " + ShowBlocks(held);
  const std::string rest =
      ". Allocated since the attach and not freed: " + ShowBlocks(held) + "." + left;
  if (held.growth == 0) return "No stack grew in" + half + rest + unseen;
  return "Growth over" + half + ": " + ShowGrowthRate(held.growth) + rest;
}

std::string DescribeOlderFrees(const Profile& profile, bool has_doubtful_rows) {
  const int64_t frees = CountOlderFrees(profile);
  if (frees == 0) return "";
  return "Freed meanwhile, and not in these figures: " + ShowCounted(frees, "block") +
         " from before the attach. A stack that only replaces such blocks stops growing" +
         (has_doubtful_rows ? "; ? marks those that may." : ".");
}

}  // namespace

std::string RenderLeaks(const Scene& scene) {
  std::vector<Leak> leaks = FindLeaks(scene.profile);
  Leak held;
  Leak runtime;
  Leak mapped;
  for (const Leak& leak : leaks) {
    Leak& of_blocks = leak.runtime ? runtime : held;
    Leak& sum = leak.is_mapped ? mapped : of_blocks;
    sum.bytes += leak.bytes;
    sum.objects += leak.objects;
    sum.growth += std::max<int64_t>(0, leak.growth);
  }
  std::erase_if(leaks, [](const Leak& leak) { return leak.runtime; });
  const size_t count = scene.Shown(leaks.size(), kUsualLeaks);
  const std::span shown = std::span(leaks).first(count);
  std::string text = WrapText(Summarize(scene.profile, held, mapped), scene.terminal.width);
  const std::string older =
      DescribeOlderFrees(scene.profile, std::ranges::any_of(shown, &Leak::may_replace_older));
  if (!older.empty()) text += WrapText(older, scene.terminal.width);
  if (runtime.objects > 0) {
    text += WrapText("[runtime] " + ShowBlocks(runtime) +
                         ", which the C and C++ runtimes keep for themselves, not counted as leaks",
                     scene.terminal.width);
  }
  if (leaks.empty()) return text;
  const bool is_live = HasLiveHeap(scene.profile) || mapped.growth > 0;
  std::vector<TableRow> table{{{"bytes", "blocks"}, "allocated by", "at"}};
  if (is_live) table[0].figures = {"growth", "bytes", "blocks", "mean age"};
  for (const Leak& leak : shown) AddLeakRows(scene, leak, is_live, table);
  return text + "\n" + RenderTable(std::move(table), scene.terminal) +
         RenderHiddenRows(leaks.size() - count, scene.terminal);
}

}  // namespace profd
