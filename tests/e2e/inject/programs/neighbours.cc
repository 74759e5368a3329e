// Like `waiter`, with threads that an injection must not disturb. It fails if one is.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/epoll.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <thread>

#include "tests/support/handshake.h"

namespace {

void Require(bool condition, const char* what) {
  if (condition) return;
  std::perror(what);
  std::_Exit(1);
}

void UseDescriptors() {
  for (;; usleep(100)) {
    close_range(3, ~0U, 0);
    const int file = open("/dev/null", O_WRONLY);
    usleep(300);
    Require(file == 3 && write(file, "x", 1) == 1, "own descriptor");
  }
}

void WaitInEpoll() {
  epoll_event event{};
  Require(epoll_wait(epoll_create1(0), &event, 1, 600'000) == 0, "epoll_wait");
}

void WaitForSignal() {
  sigset_t none;
  sigemptyset(&none);
  const timespec timeout{600, 0};
  Require(sigtimedwait(&none, nullptr, &timeout) < 0 && errno == EAGAIN, "sigtimedwait");
}

void HoldObjectList() {
  dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return pause(); }, nullptr);
}

void FailToAllocate() {
  try {
    volatile size_t too_much = size_t{1} << 60;
    Keep(new char[too_much]);
    Require(false, "new");
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace

extern "C" [[gnu::noinline]] void Allocate(int count) {
  for (int i = 0; i < count; i++) {
    void* block = std::malloc(40);
    Keep(block);
    std::free(block);
  }
}

int main(int /*argc*/, char** argv) {
  const std::string way = argv[1];
  if (way == "descriptors") std::thread(UseDescriptors).detach();
  if (way == "epoll") std::thread(WaitInEpoll).detach();
  if (way == "sigtimedwait") std::thread(WaitForSignal).detach();
  if (way == "object_list") std::thread(HoldObjectList).detach();
  if (way == "constructor") std::thread(dlopen, argv[2], RTLD_NOW).detach();
  Require(write(1, "ready\n", 6) == 6, "write");
  for (char byte = 0; read(0, &byte, 1) == 1;) {
    if (way == "exception") FailToAllocate();
    // Each of these threads is given the stack of the one before.
    for (int i = 0; i < 10 && way == "threads"; i++) std::thread(Allocate, 100).join();
    if (way != "threads") Allocate(1000);
    Require(write(1, "done\n", 5) == 5, "write");
  }
  std::_Exit(0);
}
