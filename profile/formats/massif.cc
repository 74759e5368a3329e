#include "profile/formats/massif.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/call_tree.h"
#include "profile/heap.h"
#include "profile/text.h"
#include "profile/transforms.h"

namespace profd {
namespace {

// ms_print takes # for the start of a comment.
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

CallTree BuildHeapTree(const Profile& profile, const Snapshot& snapshot, size_t depth) {
  CallTreeBuilder builder;
  std::vector<LocationId> stack;
  for (const Holding& holding : snapshot.holdings) {
    stack.clear();
    for (const LocationId at : profile.Stack(profile.samples[holding.sample].node)) {
      stack.push_back(at);
      if (stack.size() == depth || InnermostFunction(profile, at).name == "main") break;
    }
    builder.Add(stack, static_cast<int64_t>(holding.bytes));
  }
  return builder.Finish();
}

struct HeapTreeWriter {
  // `hidden` bytes are in the node's total but under none of its stacks.
  void Write(uint32_t id, size_t level, const std::string& label, int64_t hidden = 0) const {
    const CallNode& node = tree[id];
    const auto small = std::ranges::find_if(node.children, [&](uint32_t child) {
      const int64_t bytes = tree[child].cost.inclusive;
      return static_cast<double>(bytes) * 100 < threshold * static_cast<double>(total);
    });
    const auto merged = node.children.end() - small;
    const auto lines = small - node.children.begin() + (merged > 0 ? 1 : 0) + (hidden > 0 ? 1 : 0);
    WriteLine(level, lines, node.cost.inclusive + hidden, label);
    int64_t rest = node.cost.inclusive - node.cost.self;
    for (auto child = node.children.begin(); child != small; ++child) {
      Write(*child, level + 1, DescribeMassifFrame(profile, tree[*child].row));
      rest -= tree[*child].cost.inclusive;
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
  const CallTree& tree;
  uint64_t total;
  double threshold;
  std::string& text;
};

std::string DescribeMassifRun(const Profile& profile, const Timeline& timeline) {
  std::string text = "profd";
  if (timeline.options.time_unit == TimeUnit::kBytes) text += " --time-unit=B";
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
    const CallTree tree = BuildHeapTree(profile, snapshot, depth);
    HeapTreeWriter{profile, tree, TotalBytes(snapshot), threshold, text}.Write(
        0, 0, "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.",
        static_cast<int64_t>(snapshot.useful_bytes) - tree[0].cost.inclusive);
  }
  return text;
}

}  // namespace profd
