#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "daemon/base/job_pool.h"
#include "daemon/recording/event_backlog.h"
#include "daemon/recording/process_handler.h"

namespace profd {

// The work that waits for one ProcessHandler. The loop adds to it, and a job works it off in order,
// so a process that waits for a worker holds up no other. Only AwaitHandled waits. Thread-safe.
class ProcessQueue : public std::enable_shared_from_this<ProcessQueue> {
 private:
  struct Step;

 public:
  using Task = std::function<void(ProcessHandler&)>;

  // A place in the queue for a task that is not known yet. All later work waits until this is
  // destroyed.
  class Reservation {
   public:
    explicit Reservation(std::shared_ptr<ProcessQueue> queue);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    const ProcessHandler& handler() const { return queue_->handler(); }
    void Fill(Task task) { task_ = std::move(task); }

   private:
    const std::shared_ptr<ProcessQueue> queue_;
    Step* step_;
    Task task_;
  };

  // It must be owned by a shared_ptr.
  ProcessQueue(RecordingContext& context, JobPool& jobs, pid_t pid);

  // Only its const members are for other threads.
  const ProcessHandler& handler() const { return handler_; }

  // These two start a job only if much is waiting, because most events can wait to be batched.
  void Add(const event_header& event, size_t bytes);
  void AddCount(const count_key& key, const count_value& value);
  void Start();
  // These two start a job.
  void Post(Task task);
  void RequestRefresh();

  // When the oldest work that is not done was added, by Now(). Nothing if all is done.
  std::optional<int64_t> waiting_since() const;
  // Waits for all the work that was started before the call. False if the handler has made no
  // progress for `patience_ns`; the time that it was already stuck for counts.
  bool AwaitHandled(int64_t patience_ns);

 private:
  struct Step {
    int64_t added_at = 0;
    EventBatch events;
    Task task;  // It follows the events.
    bool refreshes = false;
    bool is_open = true;  // More may be added.
    bool is_reserved = false;
  };

  Step& OpenStep();
  bool HasReadyStep(size_t index) const;
  void StartLocked();
  void Work();

  JobPool& jobs_;
  mutable std::mutex mutex_;  // Never held while the handler runs.
  std::condition_variable progressed_;
  EventBacklog backlog_;
  std::deque<Step> steps_;  // The one that is being handled stays at the front.
  uint64_t steps_done_ = 0;
  uint64_t steps_started_ = 0;
  int64_t last_progress_ = 0;
  bool has_job_ = false;
  ProcessHandler handler_;
};

}  // namespace profd
