#include "daemon/base/event_loop.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <array>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/base/log.h"

namespace profd {

EventLoop::EventLoop(int input, std::function<int64_t()> turn)
    : input_(input), turn_(std::move(turn)), wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wakeup_) ThrowErrno("cannot make an eventfd");
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

EventLoop::~EventLoop() {
  thread_.request_stop();
  eventfd_write(wakeup_.get(), 1);
}

void EventLoop::Post(std::function<void()> command) {
  const std::lock_guard lock(mutex_);
  commands_.push_back(std::move(command));
  eventfd_write(wakeup_.get(), 1);
}

void EventLoop::Run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "profd-loop");
  int64_t timeout = 0;
  bool had_input = false;
  while (!stop.stop_requested()) {
    std::array<pollfd, 2> watched{{{wakeup_.get(), POLLIN, 0}, {input_, POLLIN, 0}}};
    // After any input we ignore the descriptor for a millisecond, so that a steady stream is read
    // in batches.
    if (had_input) poll(watched.data(), 1, 1);
    poll(watched.data(), watched.size(), static_cast<int>(timeout / kMillisecond));
    had_input = watched[1].revents != 0;
    if (watched[0].revents != 0) RunCommands();
    LogIfThrows([&] { timeout = turn_(); });
  }
}

void EventLoop::RunCommands() {
  eventfd_t ignored = 0;
  eventfd_read(wakeup_.get(), &ignored);
  std::unique_lock lock(mutex_);
  const std::vector<std::function<void()>> commands = std::exchange(commands_, {});
  lock.unlock();
  for (const auto& command : commands) LogIfThrows(command);
}

}  // namespace profd
