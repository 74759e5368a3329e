#include "daemon/profiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/kernel/sampler.h"
#include "daemon/log.h"

namespace profd {
namespace {

// New mappings wake nobody, so they are looked for this often.
constexpr std::chrono::milliseconds kBusyWait{20};
constexpr std::chrono::milliseconds kIdleWait{200};
constexpr int64_t kHousekeepingInterval = kSecond;

}  // namespace

Profiler::Profiler()
    : started_(Now()), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

Answer Profiler::Serve(const Request& request, const Peer& peer) {
  Answer answer;
  std::shared_ptr<SavedReport> report;
  std::vector<std::unique_ptr<ProcessProbes>> probes;  // Removed once the lock is released.
  std::unique_lock lock(mutex_);
  CatchUp(/*counts=*/true);
  if (request.command == Command::kStatus) {
    answer.reply.status = Status();
  } else if (request.command == Command::kList) {
    for (Entry& entry : entries_) answer.reply.recordings.push_back(Describe(entry, peer));
  } else {
    Entry& entry =
        request.command == Command::kAttach ? Attach(request, peer) : Find(request.recording, peer);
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
  if (report) answer.profile = report->Bytes();
  answer.reply.profile_bytes = answer.profile.size();
  return answer;
}

Profiler::Entry& Profiler::Attach(const Request& request, const Peer& peer) {
  Validate(request.options);
  if (request.pids.empty() || request.pids.size() > kMaxPids) {
    throw Error(fmt::format("give from 1 to {} PIDs", kMaxPids));
  }
  if (ActiveCount() >= kMaxActiveRecordings) {
    throw Error(fmt::format("{} recordings are under way; detach from some", kMaxActiveRecordings));
  }
  Entry entry{.owner = peer};
  for (const pid_t given : request.pids) {
    const pid_t pid = ResolveProcess(peer, given);
    for (const Entry& other : entries_) {
      if (!other.active || !other.active->Records(pid)) continue;
      throw Error(
          fmt::format("process {0} is already being recorded as {1}; see `profctl report "
                      "{1}`, or `profctl detach {1}` first",
                      given, other.info.id));
    }
    if (std::ranges::count(entry.info.pids, pid) > 0) continue;
    entry.info.pids.push_back(pid);
    entry.owner_pids.push_back(given);
  }
  entry.active = std::make_unique<Recording>(
      services_, RecordingSettings{services_.programs.NewId(), request.options, request.launched});
  entry.active->Start(entry.info.pids);
  entry.info.id = fmt::format("r{}", ++last_number_);
  LogInfo(fmt::format("{}: recording {}", entry.info.id, fmt::join(entry.info.pids, ", ")));

  if (entries_.size() >= kMaxStoredRecordings) {
    entries_.erase(std::ranges::find_if(entries_, [](const Entry& old) { return !old.active; }));
  }
  return entries_.emplace_back(std::move(entry));
}

Profiler::Entry& Profiler::Find(const std::string& name, const Peer& peer) {
  pid_t pid = 0;
  const char* end = name.data() + name.size();
  const bool is_pid = std::from_chars(name.data(), end, pid).ptr == end && pid > 0;
  const pid_t ours = is_pid ? TranslatePid(peer.pid, pid) : 0;
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
    if (name.empty()) return entry.owner.uid == peer.uid;
    if (!is_pid) return entry.info.id == name;
    // A process that is gone can be known only by the PID that it was given as.
    return (entry.owner.pid_namespace == peer.pid_namespace &&
            std::ranges::count(entry.owner_pids, pid) > 0) ||
           std::ranges::count(entry.info.pids, ours) > 0 ||
           (entry.active && entry.active->Records(ours));
  });
  if (found != entries_.rend()) return *found;
  if (name.empty()) throw Error("nothing has been recorded; start with `profctl attach PID`");
  throw Error(fmt::format("no recording {}{}; `profctl list` shows those there are",
                          is_pid ? "of process " : "", name));
}

RecordingInfo Profiler::Describe(Entry& entry, const Peer& peer) {
  if (entry.active) entry.active->Describe(entry.info);
  RecordingInfo info = entry.info;
  if (peer.pid_namespace == entry.owner.pid_namespace) info.pids = entry.owner_pids;
  return info;
}

size_t Profiler::ActiveCount() const {
  return std::ranges::count_if(entries_, [](const Entry& entry) { return !entry.finished; });
}

DaemonStatus Profiler::Status() const {
  return {
      .version = PROFD_VERSION,
      .pid = getpid(),
      .kernel = KernelRelease(),
      .uptime_ns = Now() - started_,
      .has_cycle_counter = HasCycleCounter(),
      .resident_bytes = std::stoull(StatusField(getpid(), "VmRSS")) * 1024,
      .active_recordings = static_cast<uint32_t>(ActiveCount()),
      .stored_recordings = static_cast<uint32_t>(entries_.size()),
  };
}

void Profiler::Run(const std::stop_token& stop) {
  int64_t last_housekeeping = Now();
  for (bool busy = false; !stop.stop_requested();) {
    pump_.Wait(busy ? kBusyWait : kIdleWait);
    const bool housekeeping = Now() - last_housekeeping >= kHousekeepingInterval;
    if (housekeeping) {
      last_housekeeping = Now();
      services_.archiver.Post([this] { services_.files.Sweep(); });
    }
    try {
      const std::lock_guard lock(mutex_);
      CatchUp(housekeeping);
      busy = ActiveCount() > 0;
    } catch (const std::exception& error) {
      LogWarning(error.what());
    }
    // The lock is not fair: this lets a waiting request in.
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void Profiler::CatchUp(bool counts) {
  DrainEvents(counts);
  for (Entry& entry : entries_) {
    if (!entry.active) continue;
    entry.active->Refresh();
    if (!entry.active->has_targets()) Finish(entry, RecordingState::kExited);
  }
}

// Counts are read first: the stack of each is in the ring by then.
void Profiler::DrainEvents(bool counts) {
  const auto gains = counts ? harvest_.Collect() : std::vector<CountHarvest::Gain>();
  Recording* recording = nullptr;
  const auto select = [&](uint32_t image) {
    if (recording == nullptr || !recording->HasImage(image)) recording = RecordingOf(image);
    return recording != nullptr;
  };
  pump_.Drain([&](const event_header& event) {
    if (select(event.image)) recording->Handle(event);
  });
  for (const CountHarvest::Gain& gain : gains) {
    if (select(gain.key.image)) recording->AddCount(gain.key, gain.value);
  }
}

Recording* Profiler::RecordingOf(uint32_t image) {
  for (const Entry& entry : entries_) {
    if (entry.active && entry.active->HasImage(image)) return entry.active.get();
  }
  return nullptr;
}

std::vector<std::unique_ptr<ProcessProbes>> Profiler::Finish(Entry& entry, RecordingState state) {
  std::vector<std::unique_ptr<ProcessProbes>> probes = entry.active->Stop();
  DrainEvents(/*counts=*/true);
  entry.active->Describe(entry.info);
  entry.info.state = state;
  entry.finished = std::make_shared<SavedReport>(entry.active->Read(), services_.files);
  entry.active.reset();
  services_.archiver.Post([report = entry.finished] { report->Bytes(); });
  LogInfo(entry.info.id + ": finished");
  return probes;
}

}  // namespace profd
