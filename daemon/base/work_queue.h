#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace profd {

// Runs slow jobs in order on a thread of its own. Destruction waits for them all.
class WorkQueue {
 public:
  void Post(std::function<void()> job);

  // Destroys the object on the queue's thread.
  template <typename T>
  void Dispose(std::unique_ptr<T> object) {
    if (object) Post([doomed = std::shared_ptr<T>(std::move(object))] {});
  }

 private:
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> jobs_;
  std::jthread thread_{[this](const std::stop_token& stop) { Work(stop); }};
};

}  // namespace profd
