#include "daemon/recording/event_router.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/sources/waits/wait_causes.h"

namespace profd {
namespace {

// How long a process may go on being sampled after its exit, as it gives back its memory.
constexpr int64_t kExitLinger = 3 * kSecond;
// A mapping report that has waited this long concerns a process that never became a target.
constexpr int64_t kMappingReportLife = 5 * kSecond;
// Reports are kept longer for a handler that lags, but not without limit.
constexpr int64_t kLongestLag = 120 * kSecond;

}  // namespace

EventRouter::Arrival EventRouter::AddTarget(pid_t pid) {
  if (closed_) return {};
  Kernel& kernel = context_.services.kernel;
  const uint32_t serial = kernel.NewSerial();
  if (!kernel.targets.Insert(context_.settings.KeyOf(pid), {.serial = serial})) {
    if (errno == EEXIST) return {};  // The BPF programs have just added it.
    throw Error("too many processes are being recorded; detach from some");
  }
  return {serial, std::make_unique<ProcessQueue::Reservation>(BeginProgram(pid, serial))};
}

void EventRouter::Route(const event_header& event, size_t bytes) {
  if (event.type >= EVENT_ADOPT) return RouteChange(event, bytes);
  const auto queue = by_serial_.find(event.serial);
  if (queue == by_serial_.end()) return;
  queue->second->Add(event, bytes);
  // Stacks go on being copied until their tables are loaded.
  if (event.type == EVENT_STACK && EventAs<stack_event>(event).end == STACK_END_COPIED) {
    urgent_.insert(queue->second);
  }
  // Releases may not be watched until the handler has found the first wait for a lock.
  if (event.type == EVENT_THREAD_STATE && !context_.has_seen_lock) {
    const auto& thread = EventAs<thread_event>(event);
    if (NeedsFunctions(static_cast<thread_state>(thread.state), thread.wait))
      urgent_.insert(queue->second);
  }
}

bool EventRouter::RouteCount(const count_key& key, const count_value& value) {
  const auto queue = by_serial_.find(key.serial);
  if (queue != by_serial_.end()) queue->second->AddCount(key, value);
  return queue != by_serial_.end();
}

void EventRouter::RouteChange(const event_header& event, size_t bytes) {
  if (closed_) return;
  const auto pid = static_cast<pid_t>(event.pid);
  const auto& change = EventAs<process_event>(event);
  if (event.type == EVENT_ADOPT || event.type == EVENT_EXEC) BeginProgram(pid, change.new_serial);
  const auto found = by_pid_.find(pid);
  if (found == by_pid_.end() || found->second.serial == 0) return;
  ProcessQueue& queue = *found->second.queue;
  if (event.type == EVENT_FORK && change.new_serial != 0) return RouteFork(queue, event, bytes);
  queue.Add(event, bytes);
  urgent_.insert(&queue);
  if (event.type == EVENT_EXIT) {
    EndProgram(pid, found->second);
    last_exit_time_ = std::max(last_exit_time_, static_cast<int64_t>(event.time));
  }
}

// The child inherits what the parent's handler knows at this event, so it must wait for that.
void EventRouter::RouteFork(ProcessQueue& parent, const event_header& event, size_t bytes) {
  process_event fork{};
  std::memcpy(&fork, &event, std::min(bytes, sizeof(fork)));
  auto place = std::make_shared<ProcessQueue::Reservation>(
      BeginProgram(static_cast<pid_t>(fork.child), fork.new_serial));
  parent.Post([fork, place = std::move(place)](ProcessHandler& handler) {
    place->Fill(handler.OnFork(fork, place->handler()));
  });
}

std::shared_ptr<ProcessQueue> EventRouter::BeginProgram(pid_t pid, uint32_t serial) {
  Process& process = by_pid_[pid];
  if (!process.queue) process.queue = std::make_shared<ProcessQueue>(context_, jobs_, pid);
  if (process.serial != 0) EndProgram(pid, process);
  process.serial = serial;
  process.seemed_gone = false;
  ++process.programs;
  ++live_processes_;
  context_.live.Add(pid);
  by_serial_[serial] = process.queue.get();
  return process.queue;
}

void EventRouter::EndProgram(pid_t pid, Process& process) {
  ending_.push_back({Now(), pid, std::exchange(process.serial, 0)});
  --live_processes_;
  context_.live.Remove(pid);
}

void EventRouter::StartUrgentWork() {
  for (ProcessQueue* queue : std::exchange(urgent_, {})) queue->Start();
  if (closed_) return;
  context_.mapping_watch.Poll();
  for (const pid_t pid : context_.mapping_watch.TakeNews()) {
    const auto found = by_pid_.find(pid);
    if (found != by_pid_.end() && found->second.serial != 0) found->second.queue->RequestRefresh();
  }
}

EventRouter::Queues EventRouter::StartAllWork() {
  Queues queues;
  queues.reserve(by_pid_.size());
  for (const auto& [pid, process] : by_pid_) {
    process.queue->Start();
    queues.push_back(process.queue);
  }
  return queues;
}

void EventRouter::Housekeep() {
  if (closed_) return;
  urgent_.clear();
  RetireEndedPrograms();
  int64_t oldest_work = Now();
  for (auto next = by_pid_.begin(); next != by_pid_.end();) {
    const auto entry = next++;
    Process& process = entry->second;
    const std::optional<int64_t> waiting_since = process.queue->waiting_since();
    oldest_work = std::min(oldest_work, waiting_since.value_or(oldest_work));
    if (process.programs == 0 && !waiting_since) {
      by_pid_.erase(entry);
      continue;
    }
    EndIfVanished(entry->first, process);
    // A file that could not be read for its probes is tried again.
    if (process.serial != 0 && UsesProbes(context_.settings.options)) {
      process.queue->RequestRefresh();
    }
    process.queue->Start();
  }
  context_.mapping_watch.Expire(std::max(oldest_work, Now() - kLongestLag) - kMappingReportLife);
}

void EventRouter::RetireEndedPrograms() {
  for (; !ending_.empty() && Now() - ending_.front().time > kExitLinger; ending_.pop_front()) {
    const uint32_t serial = ending_.front().serial;
    Process& process = by_pid_.at(ending_.front().pid);
    by_serial_.erase(serial);
    --process.programs;
    process.queue->Post([serial](ProcessHandler& handler) { handler.Retire(serial); });
  }
}

// The BPF programs remove a target just before they send its exit event, so it must be missing
// twice in a row.
void EventRouter::EndIfVanished(pid_t pid, Process& process) {
  if (process.serial == 0) return;
  const bool seems_gone = !context_.services.kernel.targets.Find(context_.settings.KeyOf(pid));
  if (!std::exchange(process.seemed_gone, seems_gone) || !seems_gone) return;
  last_exit_time_ = Now();
  process.queue->Post([time = Now()](ProcessHandler& handler) { handler.OnVanished(time); });
  EndProgram(pid, process);
}

}  // namespace profd
