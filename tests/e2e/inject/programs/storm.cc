// Threads that allocate, throw, fork, load a library and compute, and check their own results. For
// each line of input, the main thread allocates 100 times and says "done".

#include <dlfcn.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/handshake.h"

namespace {

std::atomic<bool> stop;
const char* plugin;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(1);
}

void Churn() {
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
    Churn();
    _exit(7);
  }
  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == 7 << 8, "child");
}

void Load() {
  void* library = dlopen(plugin, RTLD_LAZY);
  Require(library != nullptr, "dlopen");
  reinterpret_cast<void (*)()>(dlsym(library, "AllocateA"))();
  dlclose(library);
}

void Compute() {
  double sum = 0;
  for (int i = 0; i < 20000; i++) sum += i;
  Keep(&sum);
  Require(sum == 199990000, "sum");
}

void Spawn() { std::thread(Churn).join(); }

}  // namespace

extern "C" [[gnu::noinline]] void Marker() {
  for (int i = 0; i < 100; i++) {
    void* block = std::malloc(8);
    Keep(block);
    std::free(block);
  }
}

int main(int /*argc*/, char** argv) {
  plugin = argv[1];
  std::vector<std::jthread> threads;
  for (void (*job)() : {Compute, Churn, Throw, Fork, Load, Spawn}) {
    threads.emplace_back([job] {
      // Leaves the processors and the dynamic linker to the daemon for at least half of the time.
      while (!stop) {
        const auto began = std::chrono::steady_clock::now();
        for (int round = 0; round < 4; round++) job();
        std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(
            std::chrono::milliseconds(1), std::chrono::steady_clock::now() - began));
      }
    });
  }
  Require(write(1, "ready\n", 6) == 6, "write");
  for (char byte = 0; read(0, &byte, 1) == 1;) {
    Marker();
    Require(write(1, "done\n", 5) == 5, "write");
  }
  stop = true;
}
