#include "daemon/base/job_pool.h"

#include <pthread.h>

#include <chrono>
#include <string>
#include <system_error>
#include <utility>

#include "daemon/base/log.h"

namespace profd {
namespace {

// This exceeds the gap between the once-a-second jobs, so they keep their thread.
constexpr std::chrono::seconds kIdleThreadLife{3};

}  // namespace

JobPool::~JobPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return threads_.empty(); });
}

void JobPool::Post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  ++unfinished_jobs_;
  FindThread();
}

void JobPool::AwaitIdle() {
  std::unique_lock lock(mutex_);
  drained_.wait(lock, [this] { return unfinished_jobs_ == 0; });
}

// Each thread that takes a job calls this again, so a burst of short jobs starts few threads.
void JobPool::FindThread() {
  if (jobs_.empty() || starting_thread_) return;
  if (idle_threads_ > 0) return closing_ ? changed_.notify_all() : changed_.notify_one();
  if (threads_.size() == max_threads_) return;
  const auto thread = threads_.emplace(threads_.end());
  try {
    *thread = std::jthread([this, thread] { Work(thread); });
    starting_thread_ = true;
  } catch (const std::system_error& error) {
    threads_.erase(thread);
    LogWarning(std::string("cannot start a thread, so a job must wait: ") + error.what());
  }
}

void JobPool::Work(Threads::iterator self) {
  pthread_setname_np(pthread_self(), name_);
  std::jthread to_join;
  std::unique_lock lock(mutex_);
  starting_thread_ = false;
  while (true) {
    ++idle_threads_;
    changed_.wait_for(lock, kIdleThreadLife, [this] { return closing_ || !jobs_.empty(); });
    --idle_threads_;
    if (jobs_.empty()) break;
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    FindThread();
    lock.unlock();
    LogIfThrows(job);
    job = nullptr;
    lock.lock();
    if (--unfinished_jobs_ == 0) drained_.notify_all();
  }
  to_join = std::exchange(last_ended_, std::move(*self));
  threads_.erase(self);
  if (closing_) changed_.notify_all();
}

}  // namespace profd
