// How a Recording follows its processes, by the events of the BPF programs.

#include <algorithm>
#include <cstring>

#include "common/clock.h"
#include "daemon/model/word_size.h"
#include "daemon/recording/recording.h"
#include "profile/warning_codes.h"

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
    if (KernelFeed* feed = traced_.Feed(event.serial)) Feed(*feed, event);
    if (is_copy && target != nullptr) target->OnCopiedStack();
    return;
  }

  if (stopped_) return;
  if (event.type == EVENT_ADOPT) return OnAdopt(EventAs<process_event>(event));
  if (event.type == EVENT_EXEC) return OnExec(EventAs<process_event>(event));
  if (target == nullptr) return;
  if (event.type == EVENT_UNMAP) target->OnUnmapping(TimeOf(event));
  if (event.type == EVENT_THREAD_EXIT || event.type == EVENT_EXIT) {
    target->traced()->tally.NameThread(static_cast<pid_t>(event.tid),
                                       NameIn(EventAs<process_event>(event)));
  }
  if (event.type == EVENT_THREAD_EXIT) target->OnThreadExit(static_cast<pid_t>(event.tid));
  if (event.type == EVENT_FORK) OnFork(*target, EventAs<process_event>(event));
  if (event.type == EVENT_EXIT) OnExit(*target, EventAs<process_event>(event));
}

void Recording::TakeMappings(Target& target) {
  if (target.muted()) mapping_watch_.Take(target.traced()->process.pid);
  target.traced()->ReadMappingReports();
}

void Recording::FollowMappings(TracedProcess& traced) {
  traced.SetMappingReports([this, pid = traced.process.pid] { return mapping_watch_.Take(pid); });
}

void Recording::Begin(const std::shared_ptr<TracedProcess>& traced, HeapSources::Birth birth) {
  const pid_t pid = traced->process.pid;
  Target& target = TargetFor(pid);
  if (target.traced()) traced_.NoteEnded(target.traced()->id);
  const bool admitted = membership_.Admits(traced->executable());
  if (!admitted) traced_.Remove(traced->id);
  if (admitted) FollowMappings(*traced);
  target.Begin(traced, birth, /*muted=*/!admitted);
  if (admitted && target.MarkCounted()) ++processes_;
  NoteIf32Bit(*traced);
  changed_.insert(pid);
}

void Recording::OnAdopt(const process_event& event) {
  const pid_t pid = PidOf(event.header);
  const std::string name = ReadProcessName(pid);
  const std::shared_ptr<TracedProcess> traced = traced_.Add(
      event.new_serial, {pid, name.empty() ? NameIn(event) : name, ReadCommand(LiveThread(pid))},
      cgroup_labels_.Of(event.cgroup));
  mapping_watch_.Forget(pid, TimeOf(event.header));
  traced->Rescan();
  Begin(traced, HeapSources::Birth::kExec);
  TargetFor(pid).CountCpuTimeFrom(std::max<int64_t>(ReadCpuTime(pid), event.cpu_ns));
}

void Recording::OnFork(Target& parent, const process_event& event) {
  parent.probes().OnFork();
  if (event.new_serial == 0) return;
  const TracedProcess& from = *parent.traced();
  const std::shared_ptr<TracedProcess> traced = traced_.Add(
      event.new_serial, {static_cast<pid_t>(event.child), NameIn(event), from.process.command},
      cgroup_labels_.Of(event.cgroup));
  traced->space.Inherit(from.space, TimeOf(event.header));
  traced->SetExecutable(from.executable());
  TargetFor(traced->process.pid).InheritFrom(parent);
  Begin(traced, HeapSources::Birth::kFork);
}

void Recording::OnExec(const process_event& event) {
  const pid_t pid = PidOf(event.header);
  const std::shared_ptr<TracedProcess> traced = traced_.Add(
      event.new_serial, {pid, NameIn(event), JoinArguments({event.command, event.command_bytes})},
      cgroup_labels_.Of(event.cgroup));
  traced->NoteExec(TimeOf(event.header));
  const std::shared_ptr<TracedProcess> previous = Records(pid) ? TargetFor(pid).traced() : nullptr;
  if (previous) previous->SetMappingReports({});
  if (previous) traced->space.InheritRoot(previous->space);
  // The executable is the first thing that an exec maps.
  std::vector<MappingReport> reports;
  if (mapping_watch_.PassExec(pid, TimeOf(event.header))) reports = mapping_watch_.Take(pid);
  if (reports.empty()) {
    traced->Rescan();
  } else {
    traced->SetExecutable(reports.front().code.path);
  }
  if (!membership_.Admits(traced->executable())) reports.clear();
  for (const MappingReport& report : reports) traced->space.Add(report.code, report.time);

  if (!Records(pid)) TargetFor(pid).CountCpuTimeFrom(static_cast<int64_t>(event.cpu_ns));
  if (event.replaced_leader != 0) TargetFor(pid).probes().OnLeaderReplaced();
  Begin(traced, HeapSources::Birth::kExec);
  if (previous) previous->NoteEnd(TimeOf(event.header));
}

// Their exits were lost to a full ring.
void Recording::EndVanishedTargets() {
  const std::set<uint32_t> before = std::exchange(vanished_, {});
  for (auto next = targets_.begin(); next != targets_.end();) {
    auto& [pid, target] = *next++;
    if (services_.kernel.targets.Find(settings_.KeyOf(pid))) continue;
    vanished_.insert(target.traced()->id);
    if (!before.contains(target.traced()->id)) continue;
    process_event exit{};
    exit.header.pid = pid;
    exit.header.time = Now();
    OnExit(target, exit);
  }
}

void Recording::OnExit(Target& target, const process_event& event) {
  const pid_t pid = PidOf(event.header);
  const std::shared_ptr<TracedProcess> traced = target.traced();
  target.Refresh();
  provenance_.cpu_time_ns += target.CpuTime(event.cpu_ns);
  traced->SetMappingReports({});
  mapping_watch_.Forget(pid, TimeOf(event.header));
  targets_.erase(pid);
  traced->tally.CloseLedger();
  traced->NoteEnd(TimeOf(event.header));
  traced_.NoteEnded(traced->id);
  if (event.revoked != 0) {
    traced->tally.Note({warning_code::kPrivilegedProgram, Caveat::kEverything,
                        Caveat::Effect::kPartial,
                        traced->process.name + " started a setuid or otherwise privileged program, "
                                               "which only root may profile"});
  }
  if (IsOver()) ended_ = std::max(started_, TimeOf(event.header));
}

}  // namespace profd
