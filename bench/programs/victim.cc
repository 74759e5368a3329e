// usage: victim JOB...
// Runs each job in a thread, the last in the main one, and fails if a job finds itself disturbed.
// Says "ready", and at the end of its input prints the longest that any step took, in microseconds.

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

std::atomic<int64_t> longest_us;
std::atomic<bool> stopping;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::perror(what);
  std::_Exit(1);
}

void Allocate() {
  std::vector<std::string> texts;
  for (size_t i = 0; i < 50; i++) texts.emplace_back(20 + i, 'x');
  for (size_t i = 0; i < 50; i++) Require(texts[i].find_last_of('x') == 19 + i, "text");
}

void Throw() {
  try {
    throw std::runtime_error(std::string(40, 'e'));
  } catch (const std::runtime_error& error) {
    Require(std::string(error.what()).size() == 40, "exception");
  }
}

void Fork() {
  const pid_t child = fork();
  if (child == 0) {
    Allocate();
    _exit(7);
  }
  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == 7 << 8, "child");
}

void Load() {
  void* library = dlopen("libz.so.1", RTLD_LAZY);
  Require(library != nullptr && dlsym(library, "crc32") != nullptr, "dlopen");
  dlclose(library);
}

void Compute() {
  volatile int count = 400000;
  double sum = 0;
  errno = EDOM;
  for (int i = 0; i < count; i++) sum += i;
  Require(sum == 79999800000 && errno == EDOM, "sum");
}

void UseDescriptors() {
  close_range(3, ~0U, 0);
  const int file = open("/dev/null", O_WRONLY);
  usleep(300);
  Require(file == 3 && write(file, "x", 1) == 1, "descriptor");
}

void WaitForEvents() {
  static const int kSet = epoll_create1(0);
  epoll_event event{};
  const Clock::time_point began = Clock::now();
  Require(epoll_wait(kSet, &event, 1, 2) == 0, "epoll_wait");
  Require(Clock::now() - began >= microseconds(2000), "early timeout");
  Allocate();
}

void WorkInHandler() {
  std::signal(SIGUSR1, [](int) { Require(usleep(1000) == 0, "sleep in a handler"); });
  std::raise(SIGUSR1);
}

void Spawn() { std::thread(Allocate).join(); }

void Repeat(void (*job)()) {
  for (Clock::time_point last = Clock::now(); !stopping;) {
    job();
    pollfd input{.fd = 0, .events = POLLIN, .revents = 0};
    const int ready = poll(&input, 1, 1);
    Require(ready >= 0, "poll");
    if (ready > 0) stopping = true;
    const Clock::time_point now = Clock::now();
    const int64_t took = std::chrono::duration_cast<microseconds>(now - last).count();
    for (int64_t seen = longest_us; took > seen && !longest_us.compare_exchange_weak(seen, took);) {
    }
    last = now;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> jobs = {{"allocate", Allocate},
                                                  {"throw", Throw},
                                                  {"fork", Fork},
                                                  {"load", Load},
                                                  {"compute", Compute},
                                                  {"descriptors", UseDescriptors},
                                                  {"events", WaitForEvents},
                                                  {"handler", WorkInHandler},
                                                  {"spawn", Spawn}};
  {
    std::vector<std::jthread> threads;
    for (int i = 1; i < argc - 1; i++) threads.emplace_back(Repeat, jobs.at(argv[i]));
    Require(write(1, "ready\n", 6) == 6, "write");
    Repeat(jobs.at(argv[argc - 1]));
  }
  std::printf("%ld\n", longest_us.load());
}
