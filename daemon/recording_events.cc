// How a Recording follows its processes, by the events of the BPF programs.

#include <algorithm>
#include <cstring>

#include "common/clock.h"
#include "daemon/recording.h"
#include "daemon/word_size.h"

namespace profd {
namespace {

// Events may be shorter than their types, and are aligned as their headers are.
template <typename Event>
const Event& EventAs(const event_header& header) {
  return *reinterpret_cast<const Event*>(&header);
}

pid_t PidOf(const event_header& event) { return static_cast<pid_t>(event.pid); }
int64_t TimeOf(const event_header& event) { return static_cast<int64_t>(event.time); }

std::string NameIn(const process_event& event) {
  return {event.name, strnlen(event.name, PROFD_NAME_BYTES)};
}

void Feed(KernelFeed& feed, const event_header& event) {
  if (event.type == EVENT_STACK) {
    feed.AddStack(EventAs<stack_event>(event));
  } else if (event.type == EVENT_STACK_PAGE) {
    feed.AddPage(EventAs<stack_page_event>(event));
  } else if (event.type == EVENT_COUNT) {
    feed.AddCount(EventAs<count_event>(event).key, EventAs<count_event>(event).value);
  } else {
    feed.AddHeapEvent(EventAs<heap_event>(event));
  }
}

}  // namespace

void Recording::Handle(const event_header& event) {
  const bool is_about_process = event.type >= EVENT_ADOPT;
  const bool is_copy =
      event.type == EVENT_STACK && EventAs<stack_event>(event).end == STACK_END_COPIED;
  const auto found = targets_.find(PidOf(event));
  Target* target = found != targets_.end() ? &found->second : nullptr;
  if (is_about_process || event.type == EVENT_STACK) {
    mapping_watch_.Poll();
    if (target != nullptr) TakeMappings(*target);
  }
  if (is_about_process || is_copy) changed_.insert(PidOf(event));
  if (!is_about_process) {
    if (KernelFeed* feed = images_.Feed(event.image)) Feed(*feed, event);
    if (is_copy && target != nullptr) target->OnCopiedStack();
    return;
  }

  if (stopped_) return;
  if (event.type == EVENT_ADOPT) return OnAdopt(EventAs<process_event>(event));
  if (event.type == EVENT_EXEC) return OnExec(EventAs<process_event>(event));
  if (target == nullptr) return;
  if (event.type == EVENT_UNMAP) target->OnUnmapping(TimeOf(event));
  if (event.type == EVENT_THREAD_EXIT || event.type == EVENT_EXIT) {
    target->image()->tally.NameThread(static_cast<pid_t>(event.tid),
                                      NameIn(EventAs<process_event>(event)));
  }
  if (event.type == EVENT_THREAD_EXIT) target->OnThreadExit(static_cast<pid_t>(event.tid));
  if (event.type == EVENT_FORK) OnFork(*target, EventAs<process_event>(event));
  if (event.type == EVENT_EXIT) OnExit(*target, EventAs<process_event>(event));
}

void Recording::TakeMappings(Target& target) {
  Image& image = *target.image();
  for (const MappingWatch::Report& report : mapping_watch_.Take(image.process.pid)) {
    if (!target.muted()) image.space.Add(report.code, report.time);
  }
}

void Recording::Begin(const std::shared_ptr<Image>& image, HeapSources::Birth birth) {
  const pid_t pid = image->process.pid;
  Target& target = TargetFor(pid);
  if (target.image()) images_.NoteEnded(target.image()->id);
  const bool admitted = membership_.Admits(image->executable());
  if (!admitted) images_.Remove(image->id);
  target.Begin(image, birth, /*muted=*/!admitted);
  if (admitted && target.MarkCounted()) ++processes_;
  NoteIf32Bit(*image);
  changed_.insert(pid);
}

void Recording::OnAdopt(const process_event& event) {
  const pid_t pid = PidOf(event.header);
  const std::string name = ReadProcessName(pid);
  const std::shared_ptr<Image> image = images_.Add(
      event.new_image, {pid, name.empty() ? NameIn(event) : name, ReadCommand(LiveThread(pid))},
      cgroup_labels_.Of(event.cgroup));
  mapping_watch_.Forget(pid, TimeOf(event.header));
  image->Rescan();
  Begin(image, HeapSources::Birth::kExec);
  TargetFor(pid).CountCpuTimeFrom(std::max<int64_t>(ReadCpuTime(pid), event.cpu_ns));
}

void Recording::OnFork(Target& parent, const process_event& event) {
  parent.probes().OnFork();
  if (event.new_image == 0) return;
  const Image& from = *parent.image();
  const std::shared_ptr<Image> image = images_.Add(
      event.new_image, {static_cast<pid_t>(event.child), NameIn(event), from.process.command},
      cgroup_labels_.Of(event.cgroup));
  image->space.Inherit(from.space, TimeOf(event.header));
  image->SetExecutable(from.executable());
  TargetFor(image->process.pid).InheritFrom(parent);
  Begin(image, HeapSources::Birth::kFork);
}

void Recording::OnExec(const process_event& event) {
  const pid_t pid = PidOf(event.header);
  const std::shared_ptr<Image> image = images_.Add(
      event.new_image, {pid, NameIn(event), JoinArguments({event.command, event.command_bytes})},
      cgroup_labels_.Of(event.cgroup));
  image->NoteExec(TimeOf(event.header));
  const std::shared_ptr<Image> previous = Records(pid) ? TargetFor(pid).image() : nullptr;
  if (previous) image->space.InheritRoot(previous->space);
  // The executable is the first thing that an exec maps.
  std::vector<MappingWatch::Report> reports;
  if (mapping_watch_.PassExec(pid, TimeOf(event.header))) reports = mapping_watch_.Take(pid);
  if (reports.empty()) {
    image->Rescan();
  } else {
    image->SetExecutable(reports.front().code.path);
  }
  if (!membership_.Admits(image->executable())) reports.clear();
  for (const MappingWatch::Report& report : reports) image->space.Add(report.code, report.time);

  if (!Records(pid)) TargetFor(pid).CountCpuTimeFrom(static_cast<int64_t>(event.cpu_ns));
  if (event.replaced_leader != 0) TargetFor(pid).probes().OnLeaderReplaced();
  Begin(image, HeapSources::Birth::kExec);
  if (previous) previous->NoteEnd(TimeOf(event.header));
}

// Their exits were lost to a full ring.
void Recording::EndVanishedTargets() {
  const std::set<uint32_t> before = std::exchange(vanished_, {});
  for (auto next = targets_.begin(); next != targets_.end();) {
    auto& [pid, target] = *next++;
    if (services_.programs.targets.Find(settings_.KeyOf(pid))) continue;
    vanished_.insert(target.image()->id);
    if (!before.contains(target.image()->id)) continue;
    process_event exit{};
    exit.header.pid = pid;
    exit.header.time = Now();
    OnExit(target, exit);
  }
}

void Recording::OnExit(Target& target, const process_event& event) {
  const pid_t pid = PidOf(event.header);
  const std::shared_ptr<Image> image = target.image();
  target.Refresh();
  provenance_.cpu_time_ns += target.CpuTime(event.cpu_ns);
  mapping_watch_.Forget(pid, TimeOf(event.header));
  targets_.erase(pid);
  image->tally.CloseLedger();
  image->NoteEnd(TimeOf(event.header));
  images_.NoteEnded(image->id);
  if (event.revoked != 0) {
    image->tally.Note({Caveat::kEverything, Caveat::Effect::kPartial,
                       image->process.name + " started a setuid or otherwise privileged program, "
                                             "which only root may profile"});
  }
  if (IsOver()) ended_ = std::max(started_, TimeOf(event.header));
}

}  // namespace profd
