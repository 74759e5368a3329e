#include "profile/formats/massif.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "profile/heap.h"
#include "profile/text.h"
#include "profile/transforms.h"

namespace profd {
namespace {

// ms_print treats # as the start of a comment.
std::string MassifText(std::string_view text) {
  std::string result = Printable(text);
  std::ranges::replace(result, '#', '_');
  return result;
}

std::string DescribeMassifFrame(const Profile& profile, LocationId id) {
  const Location& location = profile.locations[id];
  const Line& line = location.lines.front();
  const Function& function = profile.functions[line.function];
  const std::string& object = profile.objects[function.object].path;
  std::string text = fmt::format("0x{:X}: {}", location.address, function.name);
  if (line.file != 0) {
    text += fmt::format(" ({}:{})", BaseName(profile.files[line.file]), line.line);
  } else if (!object.empty()) {
    text += " (in " + object + ")";
  }
  return MassifText(text);
}

// A holding, and the frames of its stack that the tree has yet to show.
struct HeapShare {
  NodeId callers = kRootNode;
  int64_t bytes = 0;
};

// A node of massif's tree, whose children are its callers.
struct HeapBranch {
  LocationId location = 0;
  int64_t bytes = 0;
  std::vector<HeapShare> shares;
};

// The largest first, and otherwise in the order of the shares.
std::vector<HeapBranch> SplitByCaller(const Profile& profile,
                                      const std::vector<HeapShare>& shares) {
  std::vector<HeapBranch> branches;
  absl::flat_hash_map<LocationId, size_t> places;
  for (const HeapShare& share : shares) {
    if (share.callers == kRootNode) continue;
    const Node& caller = profile.nodes[share.callers];
    const auto [place, added] = places.try_emplace(caller.location, branches.size());
    if (added) branches.push_back({caller.location});
    branches[place->second].bytes += share.bytes;
    branches[place->second].shares.push_back({caller.parent, share.bytes});
  }
  std::ranges::stable_sort(branches, std::greater(), &HeapBranch::bytes);
  return branches;
}

// Follows only the branches that are above the threshold, so it never builds the whole tree.
struct HeapTreeWriter {
  void Write(const Snapshot& snapshot) const {
    HeapBranch root;
    for (const Holding& holding : snapshot.holdings) {
      root.shares.push_back(
          {profile.samples[holding.sample].node, static_cast<int64_t>(holding.bytes)});
      root.bytes += root.shares.back().bytes;
    }
    const int64_t hidden = static_cast<int64_t>(snapshot.useful_bytes) - root.bytes;
    const char* label = counts_pages
                            ? "(page allocation syscalls) mmap/mremap/brk, --alloc-fns, etc."
                            : "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.";
    Write(root, 0, label, hidden);
  }

  // `hidden` bytes are in the node's total but under none of its stacks.
  void Write(HeapBranch& node, size_t level, const std::string& label, int64_t hidden = 0) const {
    const bool is_last =
        level > 0 && (level == depth || InnermostFunction(profile, node.location).name == "main");
    std::vector<HeapBranch> callers;
    if (!is_last) callers = SplitByCaller(profile, std::exchange(node.shares, {}));
    const auto small = std::ranges::find_if(callers, [&](const HeapBranch& caller) {
      return static_cast<double>(caller.bytes) * 100 < threshold * static_cast<double>(total);
    });
    const auto merged = callers.end() - small;
    const auto lines = small - callers.begin() + (merged > 0 ? 1 : 0) + (hidden > 0 ? 1 : 0);
    WriteLine(level, lines, node.bytes + hidden, label);
    int64_t rest = 0;
    for (auto caller = small; caller != callers.end(); ++caller) rest += caller->bytes;
    for (auto caller = callers.begin(); caller != small; ++caller) {
      Write(*caller, level + 1, DescribeMassifFrame(profile, caller->location));
    }
    if (hidden > 0) WriteLine(level + 1, 0, hidden, "0x0: [filtered out]");
    if (merged > 0) {
      WriteLine(level + 1, 0, rest,
                fmt::format("in {} {} below massif's threshold ({:.2f}%)", merged,
                            merged == 1 ? "place," : "places, all", threshold));
    }
  }

  void WriteLine(size_t level, int64_t children, int64_t bytes, const std::string& label) const {
    text.append(level, ' ').append(fmt::format("n{}: {} {}\n", children, bytes, label));
  }

  const Profile& profile;
  size_t depth;
  uint64_t total;
  double threshold;
  std::string& text;
  bool counts_pages;
};

std::string DescribeMassifRun(const Profile& profile, const Timeline& timeline) {
  std::string text = "profd";
  if (timeline.options.time_unit == TimeUnit::kBytes) text += " --time-unit=B";
  if (timeline.options.pages_as_heap) text += " --pages-as-heap=yes";
  if (!timeline.options.heap) text += " --heap=no";
  for (const std::string& glob : profile.provenance.alloc_fns) text += " --alloc-fn=" + glob;
  for (const std::string& glob : profile.provenance.ignore_fns) text += " --ignore-fn=" + glob;
  if (profile.timelines.size() > 1) {
    text += fmt::format("; process {}, the largest heap of {}",
                        profile.processes[timeline.process].pid, profile.timelines.size());
  }
  for (const Warning& warning : profile.warnings) text += "; warning: " + warning.text;
  return MassifText(text);
}

}  // namespace

std::string WriteMassif(const Profile& profile, double threshold, size_t depth) {
  const Timeline& timeline = *TimelinesByPeak(profile).front();
  const Process& process = profile.processes[timeline.process];
  const std::string& command = process.command.empty() ? process.name : process.command;
  std::string text =
      fmt::format("desc: {}\ncmd: {}\ntime_unit: {}\n", DescribeMassifRun(profile, timeline),
                  command.empty() ? "(unknown)" : MassifText(command), TimeUnitName(timeline));
  size_t number = 0;
  for (const Snapshot& snapshot : timeline.snapshots) {
    text += fmt::format(
        "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B={}\n"
        "mem_stacks_B={}\nheap_tree={}\n",
        number++, snapshot.time, snapshot.useful_bytes, snapshot.extra_bytes, snapshot.stack_bytes,
        SnapshotKindName(snapshot.kind));
    if (snapshot.kind == SnapshotKind::kEmpty) continue;
    HeapTreeWriter{profile,   depth, TotalBytes(snapshot),
                   threshold, text,  timeline.options.pages_as_heap}
        .Write(snapshot);
  }
  return text;
}

}  // namespace profd
