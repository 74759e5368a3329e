#include "daemon/recording/recording.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/base/log.h"
#include "daemon/model/word_size.h"
#include "daemon/sources/kernel/sampler.h"
#include "profile/warning_codes.h"

namespace profd {

Recording::Recording(Services& services, const Request& request, const Peer& owner)
    : services_(services),
      membership_(request.scope, owner),
      settings_{.options = request.options,
                .launched = request.launched,
                .began = Now(),
                .reader = owner.reader(),
                .memory = services.memory.OpenRecording(owner.uid)} {
  RecordOptions& options = settings_.options;
  if (membership_.is_open() && (options.inject || options.heap == HeapMode::kSampled)) {
    throw UsageError("--inject and --heap sampled are for processes given by PID");
  }
  if (options.freq > 0) {
    options.event = ChooseEvent(services.kernel, options.event);
    provenance_.event = EventName(options.event);
  }
  provenance_.requested_freq = options.freq;
  provenance_.alloc_fns = options.alloc_fns;
  provenance_.ignore_fns = options.ignore_fns;
  settings_.number = services.kernel.OpenRecording();
}

Recording::~Recording() {
  for (auto& probes : Stop()) services_.probe_remover.Dispose(std::move(probes));
  services_.kernel.recording_losses.Erase(settings_.number);
}

void Recording::Start(std::span<const HeldProcess> processes) {
  const RecordOptions& options = settings_.options;
  if (!services_.kernel.recording_losses.Set(settings_.number, {})) {
    throw Error("the kernel is short of memory; detach from some recordings");
  }
  if (membership_.is_open()) WatchScope();
  uint32_t flags = membership_.KernelFlags();
  if (settings_.launched) flags |= RECORDING_FOLLOWS_CHILDREN;
  if (options.unwind == UnwindMode::kCopy) flags |= RECORDING_COPIES_STACKS;
  const Peer& owner = membership_.owner();
  services_.kernel.Configure({settings_.number, flags, owner.uid, owner.gid});

  for (const HeldProcess& process : processes) {
    mapping_watch_.Watch(process.pid(), settings_.launched);
    Attach(process);
  }
  if (membership_.is_open()) AttachMembers();
  if (options.freq > 0) {
    samplers_ = services_.kernel.StartSampling(settings_.number, options.event, options.freq);
  }
  provenance_.command =
      membership_.is_open() ? membership_.Describe() : traced_.All().front()->process.command;
  provenance_.start_unix_ns = Now(CLOCK_REALTIME);
  started_ = Now();
}

void Recording::AttachMembers() {
  // Where samples can bring processes in, the idle ones cost nothing.
  if ((membership_.KernelFlags() & RECORDING_ADOPTS_ANY) != 0 && !UsesProbes(settings_.options)) {
    return;
  }
  for (const HeldProcess& process : membership_.Present()) {
    try {
      if (process.pid() != getpid()) Attach(process);
    } catch (const Error& error) {
      if (process.IsAlive() && LiveThread(process.pid()) != 0) throw;
      LogDebug(error.what());
    }
  }
}

void Recording::Attach(const HeldProcess& process) {
  const pid_t pid = process.pid();
  const uint32_t id = services_.kernel.NewSerial();
  const target_key key = settings_.KeyOf(pid);
  if (!services_.kernel.targets.Insert(key, {.serial = id})) {
    if (errno == EEXIST) return;  // The programs have just taken it in.
    throw Error("too many processes are being recorded; detach from some");
  }
  try {
    // From here on neither its exit nor a gain of privilege can go unnoticed.
    if (!process.IsAlive() || !MayTrace(membership_.owner(), pid)) {
      throw Error("process " + std::to_string(pid) + " has just exited or changed; check the PID");
    }
    const Process description{pid, ReadProcessName(pid), ReadCommand(LiveThread(pid))};
    const std::shared_ptr<TracedProcess> traced =
        traced_.Add(id, description, LabelsOfProcess(pid));
    FollowMappings(*traced);
    TargetFor(pid).Attach(traced, /*insist=*/!membership_.is_open());
    if (TargetFor(pid).MarkCounted()) ++processes_;
    NoteIf32Bit(*traced);
  } catch (const Error&) {
    services_.kernel.targets.Erase(key);
    targets_.erase(pid);
    traced_.Remove(id);
    throw;
  }
}

void Recording::WatchScope() {
  const UniqueFd& cgroup = membership_.cgroup();
  if (cgroup &&
      !services_.kernel.cgroups.Set(settings_.number % PROFD_MAX_RECORDINGS, cgroup.get())) {
    ThrowErrno("cannot watch the cgroup");
  }
  mapping_watch_.WatchScope(cgroup);
}

Target& Recording::TargetFor(pid_t pid) {
  return targets_.try_emplace(pid, services_, settings_, pid).first->second;
}

bool Recording::AddCount(const count_key& key, const count_value& value) {
  KernelFeed* feed = traced_.Feed(key.serial);
  if (feed != nullptr) feed->AddCount(key, value);
  return feed != nullptr;
}

void Recording::Note(const Caveat& caveat) {
  constexpr size_t kMaxCaveats = 16;
  if (caveats_.size() < kMaxCaveats && std::ranges::count(caveats_, caveat) == 0) {
    caveats_.push_back(caveat);
  }
}

void Recording::Refresh() {
  FollowCgroup();
  mapping_watch_.Poll();
  changed_.merge(mapping_watch_.TakeNews());
  // A source of heap events can fail at any time, and another must then take over.
  if (UsesProbes(settings_.options)) {
    for (const auto& [pid, target] : targets_) changed_.insert(pid);
  }
  for (const pid_t pid : std::exchange(changed_, {})) {
    const auto target = targets_.find(pid);
    if (target == targets_.end()) continue;
    TakeMappings(target->second);
    target->second.Refresh();
  }
}

void Recording::Housekeep() {
  // What is this old is about processes that were never taken in.
  mapping_watch_.Expire(std::exchange(last_housekeeping_, Now()) - 5 * kSecond);
  traced_.Retire();
  EndVanishedTargets();
  if (mapping_watch_.has_lost_reports()) {
    Note({.code = warning_code::kMappingsLost,
          .text = "some reports of mapped code were lost to a full ring, so short processes may "
                  "lack names"});
  }
}

// A unit's restart replaces its cgroup.
void Recording::FollowCgroup() {
  constexpr int64_t kInterval = 40 * kMillisecond;
  if (!membership_.cgroup() || Now() - cgroup_checked_ < kInterval) return;
  cgroup_checked_ = Now();
  if (!membership_.ReopenCgroup()) return;
  WatchScope();
  Note({.code = warning_code::kCgroupRecreated,
        .effect = Caveat::Effect::kPartial,
        .text = "the cgroup was made anew, and what ran before that was noticed is missing"});
  AttachMembers();
}

std::vector<std::unique_ptr<ProcessProbes>> Recording::Stop() {
  if (ended_ == 0) ended_ = Now();
  stopped_ = true;
  samplers_.clear();
  std::vector<std::unique_ptr<ProcessProbes>> probes;
  for (auto& [pid, target] : targets_) {
    provenance_.cpu_time_ns += target.CpuTime();
    probes.push_back(target.Stop());
  }
  services_.kernel.CloseRecording(settings_.number);
  targets_.clear();
  return probes;
}

int64_t Recording::Duration() const { return (ended_ != 0 ? ended_ : Now()) - started_; }

void Recording::Describe(RecordingInfo& info) const {
  info.command = provenance_.command;
  info.event = provenance_.event;
  info.freq = settings_.options.freq;
  info.heap = settings_.options.heap;
  info.start_unix_ns = provenance_.start_unix_ns;
  info.duration_ns = Duration();
  info.samples = 0;
  info.allocations = 0;
  info.warnings.clear();
  info.warning_codes.clear();
  for (const auto& traced : traced_.All()) {
    info.samples += traced->tally.Total(COUNT_SAMPLES);
    info.allocations += traced->tally.Total(COUNT_ALLOCATIONS);
    for (const Caveat& caveat : traced->tally.Caveats()) {
      if (std::ranges::count(info.warnings, caveat.text) != 0) continue;
      info.warnings.push_back(caveat.text);
      info.warning_codes.emplace_back(caveat.code.name());
    }
  }
}

Recorded Recording::Read() {
  Recorded recorded{settings_.options, provenance_};
  recorded.provenance.duration_ns = Duration();
  recorded.preparation_ns = started_ - settings_.began;
  recorded.caveats = caveats_;
  recorded.lost = services_.kernel.recording_losses.Find(settings_.number).value_or(losses{});
  for (auto& [pid, target] : targets_) {
    target.Drain();
    recorded.provenance.cpu_time_ns += target.CpuTime();
  }
  std::set<pid_t> listed;
  for (const auto& traced : traced_.All()) {
    if (traced->process.pid != 0) listed.insert(traced->process.pid);
    recorded.Add(*traced);
  }
  recorded.provenance.unlisted_processes = processes_ - std::min(processes_, listed.size());
  return recorded;
}

}  // namespace profd
