#include "daemon/recording/process_queue.h"

#include <chrono>
#include <utility>

#include "common/clock.h"

namespace profd {
namespace {

constexpr size_t kBatchBytes = size_t{64} << 10;
// A refresh ends the copying of stacks, so it must not wait for a long backlog. It also reads
// /proc, so it must not follow every batch.
constexpr int64_t kRefreshInterval = 5 * kMillisecond;

}  // namespace

ProcessQueue::Reservation::Reservation(std::shared_ptr<ProcessQueue> queue)
    : queue_(std::move(queue)) {
  const std::lock_guard lock(queue_->mutex_);
  step_ =
      &queue_->steps_.emplace_back(Step{.added_at = Now(), .is_open = false, .is_reserved = true});
  queue_->StartLocked();
}

ProcessQueue::Reservation::~Reservation() {
  const std::lock_guard lock(queue_->mutex_);
  step_->task = std::move(task_);
  step_->is_reserved = false;
  queue_->last_progress_ = Now();
  queue_->StartLocked();
}

ProcessQueue::ProcessQueue(RecordingContext& context, JobPool& jobs, pid_t pid)
    : jobs_(jobs),
      backlog_(context.settings.memory, context.dropped),
      handler_(context, pid, [this] { RequestRefresh(); }) {}

ProcessQueue::Step& ProcessQueue::OpenStep() {
  if (steps_.empty() || !steps_.back().is_open) steps_.push_back({.added_at = Now()});
  return steps_.back();
}

void ProcessQueue::Add(const event_header& event, size_t bytes) {
  const std::lock_guard lock(mutex_);
  Step& step = OpenStep();
  backlog_.Add(step.events, event, bytes);
  if (step.events.bytes() < kBatchBytes) return;
  step.is_open = false;
  StartLocked();
}

void ProcessQueue::AddCount(const count_key& key, const count_value& value) {
  const std::lock_guard lock(mutex_);
  backlog_.AddCount(OpenStep().events, key, value.amount);
}

void ProcessQueue::Post(Task task) {
  const std::lock_guard lock(mutex_);
  Step& step = OpenStep();
  step.task = std::move(task);
  step.is_open = false;
  StartLocked();
}

void ProcessQueue::RequestRefresh() {
  const std::lock_guard lock(mutex_);
  OpenStep().refreshes = true;
  StartLocked();
}

void ProcessQueue::Start() {
  const std::lock_guard lock(mutex_);
  // A batch's counts follow its events, and must not fall far behind them; see KernelStackIds.
  if (!steps_.empty()) steps_.back().is_open = false;
  StartLocked();
}

bool ProcessQueue::HasReadyStep(size_t index) const {
  return index < steps_.size() && !steps_[index].is_reserved;
}

void ProcessQueue::StartLocked() {
  if (steps_done_ >= steps_started_) last_progress_ = Now();
  steps_started_ = steps_done_ + steps_.size();
  if (!HasReadyStep(0) || std::exchange(has_job_, true)) return;
  jobs_.Post([self = shared_from_this()] { self->Work(); });
}

void ProcessQueue::Work() {
  int64_t refreshed_at = Now();
  std::unique_lock lock(mutex_);
  while (HasReadyStep(0)) {
    Step& step = steps_.front();
    step.is_open = false;
    steps_started_ = std::max(steps_started_, steps_done_ + 1);
    const bool is_last = !HasReadyStep(1);
    lock.unlock();
    handler_.Handle(step.events);
    // What the task holds, such as another queue's reservation, must go outside the lock.
    if (step.task) handler_.Attempt([&] { std::exchange(step.task, {})(handler_); });
    if (step.refreshes) handler_.NoteChange();
    if (is_last || Now() - refreshed_at >= kRefreshInterval) {
      handler_.Attempt([this] { handler_.Refresh(); });
      refreshed_at = Now();
    }
    lock.lock();
    backlog_.Release(step.events);
    steps_.pop_front();
    ++steps_done_;
    last_progress_ = Now();
    progressed_.notify_all();
  }
  has_job_ = false;
}

std::optional<int64_t> ProcessQueue::waiting_since() const {
  const std::lock_guard lock(mutex_);
  return steps_.empty() ? std::nullopt : std::optional(steps_.front().added_at);
}

bool ProcessQueue::AwaitHandled(int64_t patience_ns) {
  std::unique_lock lock(mutex_);
  for (const uint64_t wanted = steps_started_; steps_done_ < wanted;) {
    const int64_t left = last_progress_ + patience_ns - Now();
    if (left <= 0) return false;
    progressed_.wait_for(lock, std::chrono::nanoseconds(left));
  }
  return true;
}

}  // namespace profd
