#include "daemon/recording/profiler.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <condition_variable>

#include "common/clock.h"
#include "common/error.h"
#include "common/kernel.h"
#include "daemon/base/log.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

// New mappings wake nobody, so they are looked for this often.
constexpr std::chrono::milliseconds kLongestWait{50};
constexpr int64_t kHousekeepingInterval = kSecond;

void ThrowIfCancelled(const std::function<bool()>& is_cancelled) {
  if (!is_cancelled || !is_cancelled()) return;
  LogInfo("an attach is given up, since its client left");
  throw Error("the client left before the attach was done");
}

}  // namespace

Profiler::Profiler(Kernel& kernel, const std::string& worker_program, uint64_t memory_limit)
    : services_{kernel, worker_program, MemoryBudget(memory_limit)},
      started_(Now()),
      last_progress_(started_),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Profiler::Discard(const std::string& id) {
  DoomedProbes probes;  // Removed once the lock is released.
  const std::lock_guard lock(mutex_);
  std::list<ListedRecording>& all = recordings_.all();
  const auto entry = std::ranges::find(all, id, [](const auto& listed) { return listed.info.id; });
  if (entry == all.end()) return;
  if (entry->active) probes = entry->active->Stop();
  all.erase(entry);
  LogInfo(id + ": discarded, since its client left while it began");
}

Answer Profiler::Serve(const Request& request, const Peer& peer,
                       const std::function<bool()>& is_cancelled) {
  Answer answer;
  std::shared_ptr<SavedReport> report;
  DoomedProbes probes;  // Removed once the lock is released.
  if (request.command == Command::kAttach) Prepare(request, peer, is_cancelled);
  std::unique_lock lock(mutex_);
  CatchUp(/*counts=*/true);
  if (request.command == Command::kStatus) {
    answer.reply.status = Status(peer);
  } else if (request.command == Command::kList) {
    answer.reply.recordings = recordings_.DescribeAll(peer);
  } else if (request.command == Command::kAttach) {
    ThrowIfCancelled(is_cancelled);
    ListedRecording& entry = Attach(request, peer);
    entry.info.id = fmt::format("r{}", ++last_id_);
    answer.reply.recordings.push_back(Describe(entry, peer));
    LogInfo(fmt::format("{}: user {} records {}", entry.info.id, peer.uid, entry.info.command));
  } else {
    ListedRecording& entry = recordings_.Find(request, peer);
    if (request.command == Command::kDetach && entry.active) {
      probes = Finish(entry, RecordingState::kDetached);
    }
    if (request.command == Command::kReport) {
      report = entry.active ? std::make_shared<SavedReport>(entry.active->Read(), services_.files)
                            : entry.finished;
    }
    answer.reply.recordings.push_back(Describe(entry, peer));
  }
  lock.unlock();
  if (report) answer.profile = report->BytesFor(request.tree_version);
  answer.reply.profile_bytes = answer.profile.size();
  return answer;
}

std::string Profiler::RecordFor(const Scope& scope, const RecordOptions& options,
                                std::chrono::nanoseconds duration, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  ListedRecording& entry = Attach({.scope = scope, .options = options}, Peer{});
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  CatchUp(/*counts=*/false);
  DoomedProbes probes = Finish(entry, RecordingState::kDetached);
  const std::shared_ptr<SavedReport> report = entry.finished;
  recordings_.all().remove_if([&](const ListedRecording& other) { return &other == &entry; });
  lock.unlock();
  probes.clear();
  return report->Bytes();
}

// The slow parts of an attach, which hold up nobody. The files keep their tables for a while.
void Profiler::Prepare(const Request& request, const Peer& peer,
                       const std::function<bool()>& is_cancelled) {
  std::unique_lock lock(mutex_);
  CatchUp(/*counts=*/false);
  CheckRequest(request, peer);
  lock.unlock();
  std::vector<HeldProcess> processes;
  for (const pid_t given : request.pids) {
    const pid_t pid = processes.emplace_back(ResolveProcess(peer, given)).pid();
    AddressSpace space(services_.files, pid, peer.reader());
    space.Replace(ReadMappedCode(LiveThread(pid)), Now(), 0);
    for (const Mapping& mapping : space.Live()) {
      if (mapping.file) mapping.file->LoadTable();
    }
    ThrowIfCancelled(is_cancelled);
  }
  if (request.options.inject && !request.launched && !processes.empty()) {
    Inject(request.options, processes, peer, is_cancelled);
  }
}

// An injection cannot be undone, so whatever could refuse the attach comes first.
void Profiler::Inject(RecordOptions options, std::span<const HeldProcess> processes,
                      const Peer& peer, const std::function<bool()>& is_cancelled) {
  std::unique_lock lock(mutex_);
  for (const HeldProcess& process : processes) RequireUnprobed(services_, process.pid());
  options.inject = false;
  options.heap = HeapMode::kOff;
  Recording(services_, {.options = options}, peer).Start(processes);

  // It records nothing. Through it the BPF programs tell of an exec or a gain of privilege.
  Recording watch(services_, {.options = {.freq = 0, .heap = HeapMode::kOff}}, peer);
  watch.Start(processes);
  lock.unlock();
  const absl::Cleanup relock = [&lock] { lock.lock(); };
  for (const InjectionStep step : {InjectionStep::kCheck, InjectionStep::kLoad}) {
    if (step == InjectionStep::kCheck && processes.size() == 1) continue;
    ThrowIfCancelled(is_cancelled);
    for (const HeldProcess& process : processes)
      InjectLibrary(*watch.ProcessOf(process.pid()), step);
  }
}

void Profiler::CheckQuota(const Request& request, const Peer& peer) {
  size_t recordings = 1;
  uint32_t frequency = request.options.freq;
  for (ListedRecording& entry : recordings_.all()) {
    if (!entry.active || entry.owner.uid != peer.uid) continue;
    recordings++;
    frequency += entry.info.freq;
  }
  if (recordings > kMaxRecordingsPerUser || frequency > kMaxFrequencyPerUser) {
    throw Error(fmt::format("a user may have {} recordings, at {} Hz together; detach from some",
                            kMaxRecordingsPerUser, kMaxFrequencyPerUser));
  }
}

void Profiler::CheckRequest(const Request& request, const Peer& peer) {
  Validate(request.options);
  if ((request.scope.kind == Scope::Kind::kPids) == request.pids.empty() ||
      request.pids.size() > kMaxPids) {
    throw Error(fmt::format("give either a scope, or from 1 to {} PIDs", kMaxPids));
  }
  if (!peer.is_root()) CheckQuota(request, peer);
}

ListedRecording& Profiler::Attach(const Request& request, const Peer& peer) {
  CheckRequest(request, peer);
  ListedRecording entry{.owner = peer};
  std::vector<HeldProcess> processes;
  for (const pid_t given : request.pids) {
    HeldProcess process = ResolveProcess(peer, given);
    if (std::ranges::count(entry.info.pids, process.pid()) > 0) continue;
    entry.info.pids.push_back(process.pid());
    entry.owner_pids.push_back(given);
    processes.push_back(std::move(process));
  }
  entry.active = std::make_unique<Recording>(services_, request, peer);
  entry.active->Start(processes);
  return recordings_.all().emplace_back(std::move(entry));
}

DaemonStatus Profiler::Status(const Peer& peer) {
  const std::vector<RecordingInfo> visible = recordings_.DescribeAll(peer);
  const auto active = static_cast<uint32_t>(
      std::ranges::count(visible, RecordingState::kRecording, &RecordingInfo::state));
  return {
      .version = PROFD_VERSION,
      .pid = getpid(),
      .kernel = KernelRelease(),
      .uptime_ns = Now() - started_,
      .has_cycle_counter = services_.kernel.HasCycleCounter(),
      .has_private_stack = services_.kernel.has_private_stack(),
      .resident_bytes = std::stoull(StatusField(getpid(), "VmRSS")) * 1024,
      .active_recordings = active,
      .stored_recordings = static_cast<uint32_t>(visible.size()) - active,
  };
}

void Profiler::Run(const std::stop_token& stop) {
  int64_t last_housekeeping = Now();
  while (!stop.stop_requested()) {
    // The lock is not fair: this lets a waiting request in.
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    pollfd urgent{.fd = services_.kernel.urgent_events(), .events = POLLIN};
    poll(&urgent, 1, kLongestWait.count());
    const bool housekeeping = Now() - last_housekeeping >= kHousekeepingInterval;
    try {
      const std::lock_guard lock(mutex_);
      CatchUp(housekeeping && !Active().empty());
      if (housekeeping) {
        last_housekeeping = Now();
        services_.archiver.Post([this] { services_.files.Sweep(); });
        recordings_.Evict();
        for (Recording* recording : Active()) recording->Housekeep();
      }
    } catch (const std::exception& error) {
      LogWarning(error.what());
    }
    last_progress_ = Now();
  }
}

std::vector<Recording*> Profiler::Active() {
  std::vector<Recording*> active;
  for (const ListedRecording& entry : recordings_.all()) {
    if (entry.active) active.push_back(entry.active.get());
  }
  return active;
}

void Profiler::CatchUp(bool counts) {
  DrainEvents(counts);
  for (ListedRecording& entry : recordings_.all()) {
    if (!entry.active) continue;
    entry.active->Refresh();
    if (entry.active->IsOver()) Finish(entry, RecordingState::kExited);
  }
}

// Counts are read first: the stack of each is in the ring by then.
void Profiler::DrainEvents(bool counts) {
  const auto gains = counts ? harvest_.Collect() : std::vector<CountHarvest::Gain>();
  const std::vector<Recording*> active = Active();
  services_.kernel.ReadEvents([&](const event_header& event, size_t /*bytes*/) {
    const auto owner = std::ranges::find(active, event.recording, &Recording::number);
    if (owner == active.end()) return;
    try {
      (*owner)->Handle(event);
    } catch (const std::exception& error) {
      LogWarning(error.what());
      (*owner)->Note({.code = warning_code::kEventFailed,
                      .effect = Caveat::Effect::kPartial,
                      .text = std::string("an event was lost: ") + error.what()});
    }
  });
  for (const CountHarvest::Gain& gain : gains) {
    for (Recording* recording : active) {
      if (recording->AddCount(gain.key, gain.value)) break;
    }
  }
}

Profiler::DoomedProbes Profiler::Finish(ListedRecording& entry, RecordingState state) {
  DoomedProbes probes = entry.active->Stop();
  DrainEvents(/*counts=*/true);
  entry.active->Describe(entry.info);
  entry.info.state = state;
  entry.finished_at = Now();
  entry.finished = std::make_shared<SavedReport>(entry.active->Read(), services_.files);
  entry.active.reset();
  services_.archiver.Post([report = entry.finished] { report->Bytes(); });
  return probes;
}

}  // namespace profd
