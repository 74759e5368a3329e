#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <stop_token>
#include <string>

#include "common/protocol.h"
#include "daemon/base/event_loop.h"
#include "daemon/base/job_pool.h"
#include "daemon/recording/dispatcher.h"
#include "daemon/recording/recording_list.h"

namespace profd {

struct Answer {
  void SetProfile(std::shared_ptr<const std::string_view> bytes) {
    profile = *bytes;
    loan = std::move(bytes);
  }

  Reply reply;
  std::string_view profile;  // Valid while `loan` is held. Clients of one report share its bytes.
  std::shared_ptr<const void> loan;
};

// Runs the loop that owns the recordings, and serves requests about them. A request does its
// waiting on its own thread, and asks the loop only for what takes no time. Thread-safe.
class Profiler {
 public:
  static constexpr size_t kMaxPids = 1024;
  // So that no user can take every slot, or keep every CPU busy with interrupts.
  static constexpr size_t kMaxRecordingsPerUser = 8;
  static constexpr uint32_t kMaxFrequencyPerUser = 10'000;

  // `worker_program` reads ELF files for it; see Symbolizer. `memory_limit` is in bytes.
  // Finished profiles are kept in `spool_directory`, or without one in memory.
  Profiler(Kernel& kernel, const std::string& worker_program, uint64_t memory_limit,
           const std::string& spool_directory = "");
  ~Profiler();

  // Stops a recording, and keeps nothing of it.
  void Discard(const std::string& id);

  // These throw an Error for the user. An attach gives up once `is_cancelled` says so.
  Answer Serve(const Request& request, const Peer& peer,
               const std::function<bool()>& is_cancelled = {});
  // Records as root, unlisted, and returns the saved profile. A stop ends it early.
  std::string RecordFor(const Scope& scope, const RecordOptions& options,
                        std::chrono::nanoseconds duration, const std::stop_token& stop);

  // When the loop last finished a turn, by Now(): for a watchdog.
  int64_t last_progress() const { return last_progress_; }
  CodeFiles& files() { return services_.files; }

 private:
  using Entry = RecordingList::Entry;
  using LastReport = std::promise<std::shared_ptr<SavedReport>>;

  // ---- On a request's thread, or a job's.
  RecordingInfo Attach(const Request& request, const Peer& peer,
                       const std::function<bool()>& is_cancelled);
  Entry StartRecording(const Request& request, const Peer& peer,
                       const std::function<bool()>& is_cancelled);
  RecordingInfo Detach(const Request& request, const Peer& peer);
  Answer Report(const Request& request, const Peer& peer);
  std::vector<RecordingInfo> List(const Peer& peer);
  DaemonStatus Status(const Peer& peer);
  // `listed` is a copy of the entry, which only the loop may touch.
  void Finish(Entry entry, ListedRecording listed, LastReport& last_report);
  void Tidy();

  // ---- On the loop.
  // Gives the time until the next turn.
  int64_t Turn();
  void CatchUp(bool with_counts);
  void CheckQuota(const Request& request, const Peer& peer);
  void BeginToFinish(Entry entry, RecordingState state);

  Services services_;
  const int64_t started_;
  std::atomic<int64_t> last_progress_;
  std::atomic<bool> is_tidying_ = false;
  JobPool jobs_;

  // These belong to the loop.
  Dispatcher dispatcher_{services_.kernel};
  RecordingList recordings_;
  int64_t last_housekeeping_;
  bool is_closing_ = false;

  EventLoop loop_;
};

}  // namespace profd
