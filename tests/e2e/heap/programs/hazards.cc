// What return probes would break. Each scenario aborts unless it runs as it would unobserved.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "site.h"

extern "C" {
SITE void* Request(size_t size) { return Kept(operator new(size)); }
SITE void InHandler() { free(Kept(malloc(30))); }
SITE void InFiber() { free(Kept(malloc(40))); }
}

namespace {

constexpr size_t kTooMuch = SIZE_MAX / 4;
constexpr int kRounds = 20;

// The same call fails and then succeeds, so an abandoned call could be taken for the next.
void Exceptions() {
  for (int i = 0; i < 2 * kRounds; ++i) {
    try {
      Request(i % 2 == 0 ? kTooMuch : 100);
      if (i % 2 == 0) abort();
    } catch (const std::bad_alloc&) {
      InHandler();
    }
  }
}

void LongJumps() {
  static std::jmp_buf back;
  static int round = 0;
  std::set_new_handler([] {
    InHandler();
    std::longjmp(back, 1);
  });
  setjmp(back);
  while (round < 2 * kRounds) Request(round++ % 2 == 0 ? kTooMuch : 100);
}

// The new handler switches to a fiber that allocates, while operator new is still on the stack.
void Fibers() {
  static ucontext_t outer;
  static ucontext_t fiber;
  static std::array<char, 1 << 18> stack;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  makecontext(
      &fiber,
      [] {
        for (;;) {
          InFiber();
          swapcontext(&fiber, &outer);
        }
      },
      0);
  std::set_new_handler([] {
    swapcontext(&outer, &fiber);
    throw std::bad_alloc();
  });
  Exceptions();
}

void Seccomp() {
  constexpr std::array<uint32_t, 8> kAllowed = {SYS_brk,     SYS_mmap,      SYS_munmap,
                                                SYS_madvise, SYS_getrandom, SYS_futex,
                                                SYS_write,   SYS_exit_group};
  std::array<sock_filter, kAllowed.size() + 3> filter{};
  filter.front() = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
  for (size_t i = 0; i < kAllowed.size(); ++i) {
    const auto to_last = static_cast<uint8_t>(kAllowed.size() - i);
    filter[i + 1] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kAllowed[i], to_last, 0);
  }
  filter[kAllowed.size() + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  filter.back() = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program = {filter.size(), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    abort();
  }
  for (int i = 0; i < kRounds; ++i) {
    Request(100);
    InHandler();
  }
}

const Scenario kScenarios[] = {
    {"exceptions", Exceptions}, {"longjmp", LongJumps}, {"fibers", Fibers}, {"seccomp", Seccomp}};

}  // namespace

SCENARIO_MAIN(kScenarios)
