#include "daemon/sources/heap_sources.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/base/proc.h"
#include "daemon/base/sleep.h"
#include "daemon/model/word_size.h"
#include "daemon/sources/library/coverage.h"
#include "daemon/sources/library/preloading.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

using Arrival = LibrarySource::Arrival;

channel::Settings ChannelSettings(const RecordingSettings& settings) {
  const RecordOptions& options = settings.options;
  return {.mode = options.heap == HeapMode::kCount     ? channel::Mode::kCount
                  : options.heap == HeapMode::kSampled ? channel::Mode::kSampled
                                                       : channel::Mode::kExact,
          .stack_depths = options.timeline.stacks,
          .follow_children = settings.launched,
          .sample_bytes = options.sample_bytes};
}

// --inject asks for exact figures whatever they cost, so it has no budget.
bool LibraryHasBudget(const RecordOptions& options) {
  return options.heap == HeapMode::kAuto && !options.inject && options.max_overhead < 100;
}

std::string Refusal32Bit(const TracedProcess& traced, std::string_view option) {
  return fmt::format("{} (PID {}) is a 32-bit program, whose heap cannot be recorded; drop {}",
                     traced.process.name, traced.process.pid, option);
}

// Where uprobes are ruled out, the library is used even if it misses an allocator, with a warning.
bool MayUseUprobes(const RecordOptions& options) {
  return !options.inject && options.heap != HeapMode::kSampled;
}

// Throws the bare reason.
void InjectUnlessLoaded(TracedProcess& traced, const Peer& owner, InjectionStep step,
                        const std::stop_token& stop = {}) {
  const pid_t pid = traced.process.pid;
  const bool loaded = HasLibrary(traced);
  const std::string reason =
      loaded ? WhyLibraryCannotStart(traced, ReadControlState(pid)) : WhyNotInjectable(traced);
  if (!reason.empty()) throw Error(reason);
  if (loaded) return;
  // Since it was first judged, it may have made itself undumpable.
  if (!MayTrace(owner, pid)) throw Error("only root may trace it");
  Inject(
      pid, step, [&] { return traced.IsCurrent(); }, stop);
}

// For a process that nobody has named.
void InjectMember(TracedProcess& traced, const Peer& owner, const std::stop_token& stop = {}) {
  const pid_t pid = traced.process.pid;
  if (pid == 1) throw Error("it is the init process, which is injected only if given by PID alone");
  if (StatusField(pid, "PPid") == std::to_string(getpid())) throw Error("it is part of profd");
  InjectUnlessLoaded(traced, owner, InjectionStep::kLoad, stop);
  traced.Rescan();
}

void InjectLaterProgram(TracedProcess& traced, const RecordingSettings& settings,
                        const std::stop_token& stop) {
  while (!settings.late_injections->try_acquire()) {
    if (!SleepUnlessStopped(stop, 10 * kMillisecond)) return;
  }
  const absl::Cleanup release = [&] { settings.late_injections->release(); };
  InjectMember(traced, settings.owner, stop);
}

}  // namespace

void InjectLibrary(TracedProcess& traced, const Peer& owner, InjectionStep step) {
  const pid_t pid = traced.process.pid;
  if (Is32BitProgram(traced)) throw Error(Refusal32Bit(traced, "--inject"));
  try {
    InjectUnlessLoaded(traced, owner, step);
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot inject into {} (PID {}): {}; attach without --inject to use uprobes",
                    traced.process.name, pid, error.what()));
  }
}

void HeapSources::InjectAhead(TracedProcess& traced) {
  if (!InjectsEachProcess() || Is32BitProgram(traced)) return;
  try {
    InjectMember(traced, settings_.owner);
  } catch (const Error& error) {
    injection_failure_ = error.what();
  }
}

void HeapSources::InheritFrom(const HeapSources& parent, int64_t fork_time) {
  run_lock_ = parent.run_lock_;
  attached_ns_ = parent.attached_ns_;
  // The library holds a program until its session has begun.
  parent_has_library_ = parent.library_ && parent.traced_->tally.HasHeapSource();
  was_held_at_fork_ = parent.library_ && parent.library_->HeldChildAt(fork_time);
  const bool may_get_library = parent_has_library_ || InjectsEachProcess();
  uprobes_ = settings_.options.heap != HeapMode::kOff && (parent.uprobes_ || !may_get_library);
}

void HeapSources::BeginProgram(const std::shared_ptr<TracedProcess>& traced, Birth birth,
                               int64_t time) {
  const RecordOptions& options = settings_.options;
  traced_ = traced;
  born_ns_ = time;
  if (options.heap == HeapMode::kOff) return;
  if (Is32BitProgram(*traced)) {
    if (birth == Birth::kAttach && options.heap == HeapMode::kSampled && !settings_.is_service) {
      throw Error(Refusal32Bit(*traced, "--heap sampled"));
    }
    uprobes_ = false;
  } else if (options.heap_source == HeapSource::kUprobes) {
    uprobes_ = true;
  } else if (birth == Birth::kAttach) {
    settings_.launched ? BeginLaunched() : BeginRunning();
  } else if (birth == Birth::kExec) {
    StartLibrary(Arrival::kPreloaded);
  } else if (!uprobes_) {
    // A child that never allocates never offers a session.
    if (parent_has_library_) traced->tally.SetHeapSource(UsedHeapSource::kLibrary);
    // One that was forked while the attach was under way has missed nothing of the recording.
    const bool is_early = time < attached_ns_ && (HasLibrary(*traced) || !traced->IsCurrent());
    StartLibrary(is_early ? Arrival::kDormant : Arrival::kInherited);
  }
}

void HeapSources::BeginLaunched() {
  const pid_t pid = traced_->process.pid;
  run_lock_ = std::make_shared<RunLock>(pid);
  // With musl, the process is held before any library is mapped.
  const bool may_come = HasLibrary(*traced_) || !IsPastPreloading(RemoteProcess(pid));
  std::string reason = may_come ? WhyLibraryIsBypassed(*traced_) : WhyNotPreloaded(pid);
  if (reason.empty() && MayUseUprobes(settings_.options)) {
    reason = FindMissedAllocator(*traced_, {}, Now());
  }
  // The library offers a session even if it cannot serve, and would wait unless that is declined.
  if (may_come) StartLibrary(reason.empty() ? Arrival::kPreloaded : Arrival::kUnwanted);
  if (!reason.empty()) return DoWithoutLibrary(reason, /*attaching=*/true);
  traced_->tally.SetHeapSource(UsedHeapSource::kLibrary);
}

void HeapSources::BeginRunning() {
  if (!HasLibrary(*traced_) && settings_.options.heap != HeapMode::kSampled &&
      !settings_.options.inject) {
    if (settings_.options.python_objects && !settings_.is_service) {
      throw Error("--python-objects needs the in-process library; add --inject");
    }
    uprobes_ = true;
    return;
  }
  if (injection_failure_) return DoWithoutLibrary(*injection_failure_, /*attaching=*/true);
  const std::optional<ControlState> state = ReadControlState(traced_->process.pid);
  std::string reason = WhyLibraryCannotStart(*traced_, state);
  if (state && reason.empty() && MayUseUprobes(settings_.options)) {
    reason = FindMissedAllocator(*traced_, *state, Now());
  }
  if (!reason.empty()) return DoWithoutLibrary(reason, /*attaching=*/true);
  traced_->tally.SetHeapSource(UsedHeapSource::kLibrary);
  StartLibrary(Arrival::kDormant);
  if (settings_.is_service) attached_ns_ = Now();
}

void HeapSources::StartLibrary(Arrival arrival) {
  uprobes_ = false;
  if (settings_.options.heap == HeapMode::kSampled) {
    traced_->tally.Note({warning_code::kHeapSampled, Caveat::kHeap, Caveat::Effect::kSampled,
                         fmt::format("total calls and bytes are exact; the rest is estimated from "
                                     "one sample every {} bytes",
                                     settings_.options.sample_bytes)});
  }
  LibrarySource::Plan plan{.arrival = arrival,
                           .settings = ChannelSettings(settings_),
                           .scripts = {settings_.options.python, settings_.options.python_objects},
                           .start_ns = settings_.began,
                           .is_service = settings_.is_service,
                           .takes_region_file = !settings_.has_bpf,
                           .born_ns = born_ns_,
                           .was_held_at_fork = arrival == Arrival::kInherited && was_held_at_fork_,
                           .on_failure = on_change_};
  if (LibraryHasBudget(settings_.options)) {
    plan.charge = std::bind_front(&OverheadGovernor::ChargeLibrary, &governor_);
  }
  if (InjectsEachProcess()) {
    plan.inject = [traced = traced_, this](const std::stop_token& stop) {
      InjectLaterProgram(*traced, settings_, stop);
    };
  }
  library_ = std::make_unique<LibrarySource>(traced_, renames_, std::move(plan));
}

void HeapSources::DoWithoutLibrary(const std::string& reason, bool attaching) {
  const RecordOptions& options = settings_.options;
  const std::string problem =
      fmt::format("the in-process library cannot serve {}: {}", traced_->process.name, reason);
  const std::string refusal = fmt::format("PID {}: {}", traced_->process.pid, problem);
  const bool refuses = attaching && !settings_.is_service;
  if (refuses && options.inject) {
    throw Error(refusal + "; attach without --inject to use uprobes");
  }
  if (refuses && options.heap == HeapMode::kSampled) {
    throw Error(refusal + "; --heap sampled needs it, so use --heap exact or count");
  }
  uprobes_ = true;
  if (settings_.launched || HasLibrary(*traced_) || !MayUseUprobes(options)) {
    traced_->tally.ExplainHeapSource(problem + "; uprobes are used");
  }
}

bool HeapSources::WantsUprobes() {
  if (library_ && !uprobes_) {
    if (const auto failure = library_->Failure()) DoWithoutLibrary(*failure, /*attaching=*/false);
  }
  return uprobes_;
}

void HeapSources::Drain() {
  if (!library_) return;
  library_->Drain();
  NoteLaterAllocator(library_->MissedAllocator());
}

void HeapSources::NoteLaterAllocator(const std::string& missed_allocator) {
  if (uprobes_) return;
  std::string reason = WhyLibraryIsBypassed(*traced_);
  if (reason.empty()) reason = missed_allocator;
  if (reason.empty()) return;
  traced_->tally.Note({warning_code::kAllocationsMissed, Caveat::kHeap, Caveat::Effect::kPartial,
                       "some allocations were missed: " + reason + "; use --heap-source uprobes"});
}

void HeapSources::EndProgram() {
  if (!library_) return;
  const std::string missed_allocator = library_->MissedAllocator();
  library_.reset();
  NoteLaterAllocator(missed_allocator);
  // The library blocks a program until its session begins, so this one must have run without it.
  if (!uprobes_ && !traced_->tally.HasHeapSource() && !traced_->IsCurrent()) {
    traced_->tally.Note({warning_code::kAllocationsMissed, Caveat::kHeap, Caveat::Effect::kPartial,
                         fmt::format("some allocations were missed: {} ended before it was probed",
                                     traced_->process.name)});
  }
}

}  // namespace profd
