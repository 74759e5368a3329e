#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/unique_fd.h"

namespace profd {

// A thread that owns some state, which other threads reach only by posting commands to it. Nothing
// that runs on it may wait. Thread-safe.
class EventLoop {
 public:
  // `turn` runs after each batch of commands, when `input` is readable, and when the number of
  // nanoseconds that it last returned have passed.
  EventLoop(int input, std::function<int64_t()> turn);
  ~EventLoop();

  void Post(std::function<void()> command);

  // Runs the command on the loop's thread, and returns its result or rethrows its exception. Never
  // call this from the loop itself.
  template <typename Command>
  std::invoke_result_t<Command> Call(Command command) {
    // The task stays here, so that only the caller's thread frees the result or the exception.
    std::packaged_task<std::invoke_result_t<Command>()> task(std::move(command));
    auto ran = std::make_shared<std::promise<void>>();
    std::future<void> has_run = ran->get_future();
    Post([&task, ran = std::move(ran)] {
      task();
      ran->set_value();
    });
    has_run.get();
    return task.get_future().get();
  }

 private:
  void Run(const std::stop_token& stop);
  void RunCommands();

  const int input_;
  const std::function<int64_t()> turn_;
  const UniqueFd wakeup_;
  std::mutex mutex_;
  std::vector<std::function<void()>> commands_;
  std::jthread thread_;
};

}  // namespace profd
