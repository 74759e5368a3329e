#include "daemon/recording/attacher.h"

#include <absl/cleanup/cleanup.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/error.h"
#include "daemon/base/log.h"
#include "daemon/model/word_size.h"
#include "profile/warning_codes.h"

namespace profd {

struct Attacher::Candidate {
  const HeldProcess& process;
  EventRouter::Arrival arrival;
  std::shared_ptr<Target> target;  // It goes before the place that it was made for.
};

Process Attacher::AttachAll(std::span<const HeldProcess> processes,
                            const std::function<void()>& check_cancelled) {
  const RecordingSettings& settings = context_.settings;
  std::vector<Candidate> candidates;
  for (const HeldProcess& process : processes) {
    context_.mapping_watch.Watch(process.pid(), settings.launched || settings.options.children);
    candidates.push_back({process, add_target_(process.pid())});
    // Under `run` a process can be the child of another that was given.
    if (!candidates.back().arrival.place) {
      candidates.pop_back();
      continue;
    }
    Prepare(candidates.back(), /*is_named=*/true);
    check_cancelled();
  }
  const std::vector<pid_t> expected =
      settings.is_service ? Expect(WithDescendants(PidsOf(processes))) : std::vector<pid_t>();
  const absl::Cleanup forget_absent = [&] { ForgetAbsent(expected); };
  if (settings.options.inject && !settings.launched) {
    // An injection cannot be undone, so whatever could refuse the attach comes first.
    for (const Candidate& candidate : candidates) candidate.target->CheckCountedFunctions();
    for (const InjectionStep step : {InjectionStep::kCheck, InjectionStep::kLoad}) {
      // A service's processes are injected one by one, and may each fall back to uprobes.
      if (settings.is_service || (step == InjectionStep::kCheck && candidates.size() == 1))
        continue;
      check_cancelled();
      for (const Candidate& candidate : candidates)
        InjectLibrary(*candidate.target->traced(), settings.owner, step);
    }
    check_cancelled();
  }
  std::deque<HeldProcess> descendants;
  Candidates members;
  if (settings.is_service) {
    // Parents go first, since the children that they fork from then on need no injection.
    for (const Candidate& candidate : candidates) candidate.target->InjectAsMember();
    PrepareDescendants(processes, descendants, members, check_cancelled);
  }
  Process first = candidates.at(0).target->traced()->process;
  for (Candidate& candidate : candidates) Finish(candidate);
  FinishMembers(members);
  return first;
}

// The load of all the processes decides how much the first one's probes may cost.
std::vector<pid_t> Attacher::Expect(std::vector<pid_t> pids) {
  if (!UsesProbes(context_.settings.options)) return {};
  for (const pid_t pid : pids) context_.governor.Add(pid);
  return pids;
}

void Attacher::ForgetAbsent(std::span<const pid_t> expected) {
  for (const pid_t pid : expected) {
    if (!context_.services.kernel.targets.Find(context_.settings.KeyOf(pid))) {
      context_.governor.Remove(pid);
    }
  }
}

// A process's children are listed once it is a target. The BPF programs add those that come later.
void Attacher::PrepareDescendants(std::span<const HeldProcess> processes,
                                  std::deque<HeldProcess>& held, Candidates& members,
                                  const std::function<void()>& check_cancelled) {
  std::vector<pid_t> parents = PidsOf(processes);
  std::set<pid_t> known(parents.begin(), parents.end());
  known.insert(getpid());
  for (size_t next = 0; next < parents.size(); ++next) {
    for (const pid_t pid : ListChildren(parents[next])) {
      const HeldProcess& child = held.emplace_back(pid);
      // Its parent is checked again, in case the PID has gone to another process.
      const bool is_child = StatusField(pid, "PPid") == std::to_string(parents[next]);
      if (!is_child || !known.insert(pid).second || LiveThread(pid) == 0) continue;
      check_cancelled();
      parents.push_back(pid);
      if (MayTrace(context_.membership.owner(), pid)) {
        PrepareMember(child, members);
      } else if (LiveThread(pid) != 0) {
        context_.Note(
            {warning_code::kPrivilegedProgram, Caveat::kEverything, Caveat::Effect::kPartial,
             "a child is left out, since only root may profile it: " + ReadProcessName(pid)});
      }
    }
  }
}

void Attacher::AttachMembers(const std::function<void()>& check_cancelled) {
  const Membership& membership = context_.membership;
  // If the BPF programs can add a process at its first sample, idle processes need not be attached
  // now. But they do wait, and hold memory.
  const RecordOptions& options = context_.settings.options;
  const bool needs_idle_ones =
      UsesProbes(options) || options.wall || options.resident || options.timeline.pages_as_heap;
  const bool adopts_any = (membership.KernelFlags() & RECORDING_ADOPTS_ANY) != 0;
  if (adopts_any && !needs_idle_ones) return;
  const std::vector<HeldProcess> present = membership.Present();
  const std::vector<pid_t> expected = Expect(PidsOf(present));
  const absl::Cleanup forget_absent = [&] { ForgetAbsent(expected); };
  Candidates members;
  for (const HeldProcess& process : present) {
    check_cancelled();
    if (process.pid() != getpid()) PrepareMember(process, members);
  }
  FinishMembers(members);
}

bool Attacher::TryForMember(const HeldProcess& process, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    context_.services.kernel.targets.Erase(context_.settings.KeyOf(process.pid()));
    if (process.IsAlive() && LiveThread(process.pid()) != 0) throw;
    LogDebug(error.what());
    return false;
  }
}

void Attacher::PrepareMember(const HeldProcess& process, Candidates& members) {
  Candidate candidate{process, add_target_(process.pid())};
  if (!candidate.arrival.place) return;
  const bool is_ready = TryForMember(process, [&] {
    if (!context_.membership.is_open()) context_.mapping_watch.Watch(process.pid(), true);
    Prepare(candidate, /*is_named=*/false);
    candidate.target->InjectAsMember();
  });
  if (is_ready) members.push_back(std::move(candidate));
}

void Attacher::FinishMembers(Candidates& members) {
  for (; !members.empty(); members.pop_front()) {
    TryForMember(members.front().process, [&] { Finish(members.front()); });
  }
}

void Attacher::RequireUnchanged(const HeldProcess& process) const {
  if (process.IsAlive() && MayTrace(context_.membership.owner(), process.pid())) return;
  throw Error("process " + std::to_string(process.pid()) +
              " has just exited or changed; check the PID");
}

// The slow part, which leaves no trace in the process.
void Attacher::Prepare(Candidate& candidate, bool is_named) {
  const pid_t pid = candidate.process.pid();
  // The process is a target by now, so we would notice its exit or a gain of privilege.
  RequireUnchanged(candidate.process);
  const std::shared_ptr<TracedProcess> traced = context_.NewProcess(
      candidate.arrival.serial, {pid, ReadProcessName(pid), ReadCommand(LiveThread(pid))},
      LabelsOfProcess(pid));
  candidate.target = candidate.arrival.place->handler().NewTarget();
  candidate.target->Prepare(traced, /*insist=*/is_named);
}

void Attacher::Finish(Candidate& candidate) {
  RequireUnchanged(candidate.process);
  TracedProcess& traced = *candidate.target->traced();
  context_.FollowMappings(traced);
  candidate.target->Attach();
  NoteIf32Bit(traced);
  candidate.arrival.place->Fill([target = std::move(candidate.target)](ProcessHandler& handler) {
    handler.OnAttached(target);
  });
  candidate.arrival.place.reset();
}

}  // namespace profd
