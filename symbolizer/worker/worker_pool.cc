#include "symbolizer/worker/worker_pool.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <vector>

#include "symbolizer/worker/messages.h"

namespace profd {
namespace {

// A worker starts in a few milliseconds, but reading a file a second time can take much longer.
constexpr int64_t kWaitForAnyWorker = 20 * kMillisecond;
constexpr int64_t kWaitForOwnWorker = 200 * kMillisecond;

}  // namespace

WorkerPool::Lease::Lease(WorkerPool& pool, Symbolizer::Handle file)
    : pool_(pool), file_(file), worker_(pool.Acquire(file)) {}

// Closing a file is no use of a worker, so it does not keep an idle one alive.
WorkerPool::Lease::~Lease() {
  worker_.last_used = Now();
  pool_.Release(worker_);
}

WorkerProcess& WorkerPool::Lease::Process() {
  try {
    if (!is_running()) {
      worker_.process = std::make_unique<WorkerProcess>(pool_.program_, pool_.patience_ns_);
    }
  } catch (const Error& error) {
    throw WorkerFailure(error.what());
  }
  return *worker_.process;
}

WorkerPool::Worker& WorkerPool::Acquire(Symbolizer::Handle file) {
  const int64_t began = Now();
  std::unique_lock lock(mutex_);
  Worker* worker = nullptr;
  while ((worker = Choose(file, Now() - began)) == nullptr) {
    released_.wait_for(lock, std::chrono::nanoseconds(kWaitForAnyWorker));
  }
  worker->busy = true;
  if (!worker->files.contains(file)) {
    for (Worker& other : workers_) other.files.erase(file);
    worker->files.insert(file);
    worker->opened.erase(file);
  }
  return *worker;
}

WorkerPool::Worker* WorkerPool::Choose(Symbolizer::Handle file, int64_t waited_ns) {
  const auto own = std::ranges::find_if(
      workers_, [file](const Worker& worker) { return worker.files.contains(file); });
  if (own != workers_.end() && !own->busy) return &*own;
  if (own != workers_.end() && waited_ns < kWaitForOwnWorker) return nullptr;
  const auto idle = std::ranges::find(workers_, false, &Worker::busy);
  if (idle != workers_.end()) return &*idle;
  const bool may_add = waited_ns >= kWaitForAnyWorker && workers_.size() < kMaxWorkers;
  return workers_.empty() || may_add ? &workers_.emplace_back() : nullptr;
}

void WorkerPool::Release(Worker& worker) {
  std::unique_lock lock(mutex_);
  std::vector<Symbolizer::Handle> unwanted;
  std::ranges::set_difference(worker.opened, worker.files, std::back_inserter(unwanted));
  const bool has_work = !worker.files.empty();
  lock.unlock();
  if (!has_work) worker.Stop();
  try {
    for (const Symbolizer::Handle file : unwanted) {
      if (worker.opened.erase(file) > 0) worker.process->Ask(wire::Encode(Question::kClose, file));
    }
  } catch (const Error&) {
    worker.Stop();
  }
  lock.lock();
  worker.busy = false;
  workers_.remove_if([](const Worker& other) { return !other.busy && !other.process; });
  released_.notify_all();
}

void WorkerPool::Close(Symbolizer::Handle file) {
  std::unique_lock lock(mutex_);
  for (Worker& worker : workers_) {
    // A busy worker closes the file when it is released.
    if (worker.files.erase(file) == 0 || std::exchange(worker.busy, true)) continue;
    lock.unlock();
    return Release(worker);
  }
}

void WorkerPool::StopIdle(int64_t idle_ns) {
  std::list<Worker> stopped;  // Destroyed outside the lock.
  const std::lock_guard lock(mutex_);
  for (auto next = workers_.begin(); next != workers_.end();) {
    const auto worker = next++;
    if (!worker->busy && Now() - worker->last_used >= idle_ns) {
      stopped.splice(stopped.end(), workers_, worker);
    }
  }
}

}  // namespace profd
