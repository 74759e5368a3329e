#include "client/io/progress.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>

#include "client/io/terminal.h"

namespace profd {
namespace {

void PaintProgress(const std::stop_token& stop, const std::string& activity) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  const auto start = std::chrono::steady_clock::now();
  int seconds = 0;
  while (!stopped.wait_until(lock, stop, start + std::chrono::seconds(seconds + 1),
                             [&] { return stop.stop_requested(); })) {
    fprintf(stderr, "\r%s... %d s\033[K", activity.c_str(), ++seconds);
  }
  if (seconds > 0) fputs("\r\033[K", stderr);
}

}  // namespace

Progress::Progress(std::string activity) {
  if (IsSmartTerminal(STDERR_FILENO)) painter_ = std::jthread(PaintProgress, std::move(activity));
}

}  // namespace profd
