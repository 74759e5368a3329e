#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

namespace profd {

// Runs jobs that may wait for a file, a worker or a target. A job that finds every thread busy
// gets a new one, so a stuck job holds up no other, and idle threads end. With one thread, jobs run
// in order. Thread-safe. Destruction waits for every job, including those that jobs post meanwhile.
class JobPool {
 public:
  // The threads get this name, of at most 15 characters.
  JobPool(const char* name, size_t max_threads) : name_(name), max_threads_(max_threads) {}
  JobPool(const JobPool&) = delete;
  JobPool& operator=(const JobPool&) = delete;
  ~JobPool();

  // Never waits. What the job captured is destroyed on its thread, and what it throws is logged.
  void Post(std::function<void()> job);
  // For an object that is slow to destroy.
  template <typename T>
  void Dispose(std::unique_ptr<T> object) {
    if (object) Post([doomed = std::shared_ptr<T>(std::move(object))] {});
  }
  // Waits until no job is left. Never call this from a job.
  void AwaitIdle();

 private:
  using Threads = std::list<std::jthread>;

  void FindThread();
  void Work(Threads::iterator self);

  const char* const name_;
  const size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable drained_;
  std::deque<std::function<void()>> jobs_;
  Threads threads_;
  std::jthread last_ended_;  // A thread cannot join itself, so the next thread to end joins it.
  size_t idle_threads_ = 0;
  size_t unfinished_jobs_ = 0;
  bool starting_thread_ = false;
  bool closing_ = false;
};

}  // namespace profd
