// usage: waiters causes|locks|deadlock|shares|crowd|brief
// Starts the mode's threads, each named after its function, and lives until its input ends.

#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#include "tests/support/handshake.h"

#define WHOLE __attribute__((noinline))
#define START(function) Start(#function, function)

namespace {

std::mutex config_lock;
std::mutex other_lock;
std::shared_mutex table_lock;

void Start(const char* name, void (*function)()) {
  std::thread thread([function] {
    while (true) function();
  });
  pthread_setname_np(thread.native_handle(), name);
  thread.detach();
}

WHOLE void Spin(int microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) continue;
}

// A blocking call must never end early because of the profiler.
void Expect(bool holds) {
  if (!holds) abort();
}

void ReadForEver(int descriptor) {
  char byte = 0;
  Expect(read(descriptor, &byte, 1) == 1);
}

}  // namespace

WHOLE void ReadSocket() {
  std::array<int, 2> ends{};
  Expect(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  ReadForEver(ends[0]);
}

WHOLE void ReadPipe() {
  std::array<int, 2> ends{};
  Expect(pipe(ends.data()) == 0);
  ReadForEver(ends[0]);
}

WHOLE void Nap() { Expect(usleep(3000) == 0); }

WHOLE void AwaitEvents() {
  static const int poller = epoll_create1(0);
  epoll_event event{};
  Expect(epoll_wait(poller, &event, 1, -1) == 1);
}

WHOLE void AwaitWork() {
  static std::mutex mutex;
  static std::condition_variable has_work;
  std::unique_lock lock(mutex);
  has_work.wait(lock, [] { return false; });
}

WHOLE void AwaitThread() {
  std::thread(AwaitEvents).join();
  Keep(nullptr);
}

WHOLE void LockFile() {
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("lock", 0));
  for (int time = 0; time < 2; ++time) Expect(flock(open(path.c_str(), O_RDONLY), LOCK_EX) == 0);
}

// NOLINTNEXTLINE(misc-no-recursion)
WHOLE void Descend(int depth) {
  std::array<char, 700> frame{};
  Keep(frame.data());
  depth == 0 ? ReadPipe() : Descend(depth - 1);
  Keep(frame.data());
}

WHOLE void WaitDeep() { Descend(200); }

// Its last act is the unlock, which the compiler turns into a jump.
WHOLE void HoldMutex() {
  const std::lock_guard lock(config_lock);
  usleep(30'000);
}

WHOLE void Refresh() {
  HoldMutex();
  usleep(3000);
}

WHOLE void Lookup() {
  {
    const std::lock_guard lock(config_lock);
    Keep(nullptr);
  }
  usleep(500);
  Keep(nullptr);
}

WHOLE void Rewrite() {
  {
    const std::unique_lock lock(table_lock);
    Spin(20'000);
  }
  usleep(5000);
  Keep(nullptr);
}

WHOLE void Query() {
  {
    const std::shared_lock lock(table_lock);
    Keep(nullptr);
  }
  usleep(500);
  Keep(nullptr);
}

void LockBoth(std::mutex& first, std::mutex& second) {
  first.lock();
  usleep(50'000);
  second.lock();
}

WHOLE void Deposit() {
  LockBoth(config_lock, other_lock);
  Keep(nullptr);
}

WHOLE void Withdraw() {
  LockBoth(other_lock, config_lock);
  Keep(nullptr);
}

WHOLE void HalfBusy() {
  Spin(2000);
  usleep(2000);
  Keep(nullptr);
}

WHOLE void Busy() { Spin(100'000); }

WHOLE void Serve() {
  usleep(3000);
  Keep(nullptr);
}

WHOLE void Dispatch() { std::thread(Serve).join(); }

int main(int /*count*/, char** arguments) {
  const std::string mode = arguments[1];
  if (mode == "causes") {
    START(ReadSocket);
    START(ReadPipe);
    START(Nap);
    START(AwaitThread);
    START(LockFile);
    START(WaitDeep);
    for (int i = 0; i < 40; ++i) START(AwaitWork);
  } else if (mode == "locks") {
    START(Refresh);
    START(Rewrite);
    for (int i = 0; i < 3; ++i) START(Lookup);
    START(Query);
  } else if (mode == "deadlock") {
    START(Deposit);
    START(Withdraw);
  } else if (mode == "shares") {
    START(HalfBusy);
    START(Nap);
    for (unsigned i = 0; i <= std::thread::hardware_concurrency() && i < 4; ++i) START(Busy);
  } else if (mode == "crowd") {
    for (int i = 0; i < 3000; ++i) START(AwaitWork);
  } else {
    START(Dispatch);
  }
  usleep(150'000);
  AwaitGo();
  _exit(0);
}
