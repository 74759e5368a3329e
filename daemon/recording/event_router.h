#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <memory>
#include <vector>

#include "daemon/recording/process_queue.h"

namespace profd {

// Puts each event of one recording into its process's queue, and so knows which processes are
// alive. It belongs to the loop, and never waits.
class EventRouter {
 public:
  using Queues = std::vector<std::shared_ptr<ProcessQueue>>;

  // A process's events wait behind `place` until its target has been attached.
  struct Arrival {
    uint32_t serial = 0;
    std::unique_ptr<ProcessQueue::Reservation> place;  // Null if it needs no attaching.
  };

  EventRouter(RecordingContext& context, JobPool& jobs) : context_(context), jobs_(jobs) {}

  uint32_t number() const { return context_.settings.number; }
  bool counts_calls() const { return !context_.settings.options.count_calls.empty(); }
  bool has_live_processes() const { return live_processes_ > 0; }
  int64_t last_exit_time() const { return last_exit_time_; }

  // Makes the process a target of the BPF programs. Throws if they have no room.
  Arrival AddTarget(pid_t pid);
  void Route(const event_header& event, size_t bytes);
  // False if the process is not one of this recording's.
  bool RouteCount(const count_key& key, const count_value& value);
  // Call it after each reading of the ring. Starts the work that cannot wait.
  void StartUrgentWork();
  // Starts all the work that waits.
  Queues StartAllWork();
  // Call it about once a second, just after the counts have been read.
  void Housekeep();
  // From here on no process begins or ends.
  void Close() { closed_ = true; }
  bool closed() const { return closed_; }

 private:
  struct Process {
    std::shared_ptr<ProcessQueue> queue;
    uint32_t serial = 0;       // Of the program that it runs; 0 once it has exited.
    uint32_t programs = 0;     // Those that are not retired yet.
    bool seemed_gone = false;  // At the last Housekeep.
  };
  struct Ending {
    int64_t time;
    pid_t pid;
    uint32_t serial;
  };

  void RouteChange(const event_header& event, size_t bytes);
  void RouteFork(ProcessQueue& parent, const event_header& event, size_t bytes);
  std::shared_ptr<ProcessQueue> BeginProgram(pid_t pid, uint32_t serial);
  void EndProgram(pid_t pid, Process& process);
  void RetireEndedPrograms();
  void EndIfVanished(pid_t pid, Process& process);

  RecordingContext& context_;
  JobPool& jobs_;
  absl::flat_hash_map<pid_t, Process> by_pid_;
  absl::flat_hash_map<uint32_t, ProcessQueue*> by_serial_;
  absl::flat_hash_set<ProcessQueue*> urgent_;
  std::deque<Ending> ending_;
  size_t live_processes_ = 0;
  int64_t last_exit_time_ = 0;
  bool closed_ = false;
};

}  // namespace profd
