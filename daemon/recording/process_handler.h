#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "daemon/recording/recording_context.h"
#include "daemon/recording/target.h"
#include "daemon/sources/kernel/kernel_feed.h"
#include "daemon/sources/resident/resident_watch.h"

namespace profd {

// Acts on the events of one PID in one recording, through every program that it runs. It may wait
// for a symbol worker, /proc or the process. Its ProcessQueue runs it, on one thread at a time.
class ProcessHandler {
 public:
  // Any thread may call `request_refresh`, to have Refresh run soon.
  ProcessHandler(RecordingContext& context, pid_t pid, std::function<void()> request_refresh)
      : context_(context), pid_(pid), request_refresh_(std::move(request_refresh)) {}

  pid_t pid() const { return pid_; }
  // Thread-safe, as is the next. The target is for whoever prepares this process's arrival.
  std::shared_ptr<Target> NewTarget() const;
  // The live process's, or null. They can be removed while the handler is stuck.
  std::shared_ptr<ProcessProbes> probes() const;

  // Takes over a target that has been attached.
  void OnAttached(std::shared_ptr<Target> target);
  // Runs in the parent's handler, and gives what the child's handler must run first. Empty if the
  // child is not to be recorded.
  std::function<void(ProcessHandler&)> OnFork(const process_event& event,
                                              const ProcessHandler& child);
  void Handle(const EventBatch& batch);
  // The process is gone, and its exit was lost to a full ring.
  void OnVanished(int64_t time) { End(time, 0); }
  // No more events of this program will come.
  void Retire(uint32_t serial);

  void NoteChange() { changed_ = true; }
  // Brings the kernel's view of the process's code, and its probes, up to date with any change.
  void Refresh();
  // The two steps of a reading for --resident.
  void ScanPages();
  void SplitResident();
  // Puts all that has happened up to `time` where a snapshot finds it.
  void Flush(int64_t time);
  // Stops all counting, as of `time`. Events that were already sent may follow.
  void Stop(int64_t time);

  // Runs the step, and turns a failure into a caveat.
  void Attempt(const std::function<void()>& step);

 private:
  void Handle(const event_header& event);
  void Feed(const event_header& event);
  void OnAdopt(const process_event& event);
  void OnExec(const process_event& event);
  void OnExit(const process_event& event);
  void SetTarget(std::shared_ptr<Target> target);
  // `was_running` says that it has memory of which the recording saw nothing.
  void Begin(const std::shared_ptr<TracedProcess>& traced, HeapSources::Birth birth, int64_t time,
             bool was_running);
  void List(const std::shared_ptr<TracedProcess>& traced, int64_t time, bool was_running);
  void End(int64_t time, int64_t total_cpu_ns, uint64_t peak_pages = 0);
  void EndProgram(int64_t time, uint64_t peak_pages);
  void Settle(int64_t time);
  void TakeMappings();
  // The live program's, or null.
  KernelFeed* CurrentFeed();
  void ReportCpuTime(int64_t cpu_ns);

  RecordingContext& context_;
  const pid_t pid_;
  const std::function<void()> request_refresh_;
  std::map<uint32_t /*serial*/, KernelFeed> feeds_;
  std::shared_ptr<Target> target_;  // Null while no process has the PID, and once stopped.
  int64_t reported_cpu_ns_ = 0;     // The target's part of the recording's total.
  bool counted_ = false;            // A process counts once, however many programs it runs.
  bool changed_ = false;
  std::optional<ResidentWatch> resident_;  // The live program's.
  // The highest RSS of the process's earlier programs; nothing if it ran before the recording.
  std::optional<uint64_t> earlier_peak_pages_;

  mutable std::mutex probes_mutex_;
  std::shared_ptr<ProcessProbes> probes_;
};

}  // namespace profd
