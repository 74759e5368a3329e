#include "daemon/recording/attacher.h"

#include <string>
#include <utility>
#include <vector>

#include "common/error.h"
#include "daemon/base/log.h"
#include "daemon/model/word_size.h"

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
    context_.mapping_watch.Watch(process.pid(), settings.launched);
    candidates.push_back({process, add_target_(process.pid())});
    // Under `run` a process can be the child of another that was given.
    if (!candidates.back().arrival.place) {
      candidates.pop_back();
      continue;
    }
    Prepare(candidates.back());
    check_cancelled();
  }
  if (settings.options.inject && !settings.launched) {
    // An injection cannot be undone, so whatever could refuse the attach comes first.
    for (const Candidate& candidate : candidates) candidate.target->CheckCountedFunctions();
    for (const InjectionStep step : {InjectionStep::kCheck, InjectionStep::kLoad}) {
      if (step == InjectionStep::kCheck && candidates.size() == 1) continue;
      check_cancelled();
      for (const Candidate& candidate : candidates)
        InjectLibrary(*candidate.target->traced(), step);
    }
    check_cancelled();
  }
  Process first = candidates.at(0).target->traced()->process;
  for (Candidate& candidate : candidates) Finish(candidate);
  return first;
}

void Attacher::AttachMembers(const std::function<void()>& check_cancelled) {
  const Membership& membership = context_.membership;
  // If the BPF programs can add a process at its first sample, idle processes need not be attached
  // now.
  const bool adopts_any = (membership.KernelFlags() & RECORDING_ADOPTS_ANY) != 0;
  if (adopts_any && !UsesProbes(context_.settings.options)) return;
  for (const HeldProcess& process : membership.Present()) {
    if (process.pid() == getpid()) continue;
    check_cancelled();
    Candidate candidate{process, add_target_(process.pid())};
    if (!candidate.arrival.place) continue;
    try {
      Prepare(candidate);
      Finish(candidate);
    } catch (const Error& error) {
      context_.services.kernel.targets.Erase(context_.settings.KeyOf(process.pid()));
      if (process.IsAlive() && LiveThread(process.pid()) != 0) throw;
      LogDebug(error.what());
    }
  }
}

void Attacher::RequireUnchanged(const HeldProcess& process) const {
  if (process.IsAlive() && MayTrace(context_.membership.owner(), process.pid())) return;
  throw Error("process " + std::to_string(process.pid()) +
              " has just exited or changed; check the PID");
}

// The slow part, which leaves no trace in the process.
void Attacher::Prepare(Candidate& candidate) {
  const pid_t pid = candidate.process.pid();
  // The process is a target by now, so we would notice its exit or a gain of privilege.
  RequireUnchanged(candidate.process);
  const std::shared_ptr<TracedProcess> traced = context_.NewProcess(
      candidate.arrival.serial, {pid, ReadProcessName(pid), ReadCommand(LiveThread(pid))},
      LabelsOfProcess(pid));
  candidate.target = candidate.arrival.place->handler().NewTarget();
  candidate.target->Prepare(traced, /*insist=*/!context_.membership.is_open());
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
