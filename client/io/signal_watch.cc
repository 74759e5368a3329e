#include "client/io/signal_watch.h"

#include <poll.h>
#include <pthread.h>
#include <sys/signalfd.h>

#include "common/error.h"

namespace profd {

SignalWatch::SignalWatch(std::initializer_list<int> signals) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : signals) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&watched, number);
  }
  fd_.Reset(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd_) ThrowErrno("cannot watch for signals");
  pthread_sigmask(SIG_BLOCK, &watched, &original_mask_);
}

SignalWatch::~SignalWatch() { pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr); }

int SignalWatch::Take(int timeout_ms) const {
  pollfd readable{.fd = fd(), .events = POLLIN};
  poll(&readable, 1, timeout_ms);
  signalfd_siginfo info{};
  return read(fd(), &info, sizeof(info)) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

}  // namespace profd
