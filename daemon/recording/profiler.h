#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "common/protocol.h"
#include "daemon/recording/recording_list.h"
#include "daemon/sources/kernel/count_harvest.h"

namespace profd {

struct Answer {
  Reply reply;
  std::string profile;
};

// Holds the recordings, feeds them the kernel's events, and serves requests about them.
// Thread-safe: one lock covers the recordings, and frames are named outside it.
class Profiler {
 public:
  static constexpr size_t kMaxPids = 1024;
  // So that no user can take every slot, or keep every CPU busy with interrupts.
  static constexpr size_t kMaxRecordingsPerUser = 8;
  static constexpr uint32_t kMaxFrequencyPerUser = 10'000;

  // `worker_program` reads ELF files for it; see Symbolizer. `memory_limit` is in bytes.
  Profiler(Kernel& kernel, const std::string& worker_program, uint64_t memory_limit);

  // Stops a recording, and keeps nothing of it.
  void Discard(const std::string& id);

  // These throw an Error for the user. An attach gives up once `is_cancelled` says so.
  Answer Serve(const Request& request, const Peer& peer,
               const std::function<bool()>& is_cancelled = {});
  // Records as root, unlisted, and returns the saved profile. A stop ends it early.
  std::string RecordFor(const Scope& scope, const RecordOptions& options,
                        std::chrono::nanoseconds duration, const std::stop_token& stop);

  // When the recordings were last kept up with, by Now(): for a watchdog.
  int64_t last_progress() const { return last_progress_; }
  CodeFiles& files() { return services_.files; }

 private:
  using DoomedProbes = std::vector<std::unique_ptr<ProcessProbes>>;

  void Prepare(const Request& request, const Peer& peer, const std::function<bool()>& is_cancelled);
  void Inject(RecordOptions options, std::span<const HeldProcess> processes, const Peer& peer,
              const std::function<bool()>& is_cancelled);
  void CheckRequest(const Request& request, const Peer& peer);
  void CheckQuota(const Request& request, const Peer& peer);
  ListedRecording& Attach(const Request& request, const Peer& peer);
  DaemonStatus Status(const Peer& peer);

  void Run(const std::stop_token& stop);
  // With `counts`, also reads the map of counts, which is dearer.
  void CatchUp(bool counts);
  void DrainEvents(bool counts);
  std::vector<Recording*> Active();
  DoomedProbes Finish(ListedRecording& entry, RecordingState state);

  Services services_;
  CountHarvest harvest_{services_.kernel};
  const int64_t started_;
  std::atomic<int64_t> last_progress_;
  std::mutex mutex_;
  RecordingList recordings_;
  uint32_t last_id_ = 0;
  std::jthread thread_;
};

}  // namespace profd
