#include "preload/system.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <climits>

#include "common/clock.h"

extern "C" {
constinit profd::channel::Control control{};
[[gnu::visibility("default"), gnu::alias("control")]] extern profd::channel::Control profd_control;
}

namespace profd::preload {
namespace {

bool IsSandboxed() { return control.program.sandboxed.load(std::memory_order_relaxed); }

// A program with threads cannot do without futex itself.
long Futex(uintptr_t word, int operation, uint32_t value, uintptr_t fourth = 0,
           uintptr_t other_word = 0, uint32_t last = 0) {
  if (IsSandboxed() && (libc.single_threaded == nullptr || IsSingleThreaded())) {
    __builtin_ia32_pause();
    return -EPERM;
  }
  return SystemCall(SYS_futex, word, operation, value, fourth, other_word, last);
}

}  // namespace

long SystemCall(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                uintptr_t f) {
  register uintptr_t r10 asm("r10") = d;
  register uintptr_t r8 asm("r8") = e;
  register uintptr_t r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

void* MapPages(size_t bytes, int flags, void* address) {
  const long pages = SystemCall(SYS_mmap, AddressOf(address), bytes, PROT_READ | PROT_WRITE,
                                flags | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  if (pages < 0) return nullptr;
  if (!IsSandboxed()) SystemCall(SYS_madvise, pages, bytes, MADV_DONTDUMP);
  return PointerTo<void>(pages);
}

int32_t ThreadId() {
  // The kernel's name for a thread's CPU clock is its ID, inverted and shifted.
  int clock = 0;
  if (libc.cpu_clock_of == nullptr || libc.cpu_clock_of(pthread_self(), &clock) != 0) return 0;
  return ~(clock >> 3);
}

// Strict seccomp forbids reading the processor's counter, which the coarse clock does not need.
int64_t MonotonicNs() { return Now(IsSandboxed() ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC); }

void Wait(const void* word, uint32_t expected, int64_t timeout_ns) {
  const timespec timeout{timeout_ns / kSecond, timeout_ns % kSecond};
  Futex(AddressOf(word), FUTEX_WAIT, expected, AddressOf(&timeout));
}

void Wake(const void* word) { Futex(AddressOf(word), FUTEX_WAKE, INT_MAX); }

bool IsReadable(uintptr_t address) {
  // Compares the word, then wakes and moves nobody.
  const long result = Futex(address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address);
  return result == 0 || result == -EAGAIN;
}

bool IsWritable(uintptr_t address) {
  // Adds zero to the word, atomically. A waiter on it may wake early, as futexes allow.
  const uint32_t unused = 0;
  const uint32_t add_zero = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0xfff);
  return Futex(AddressOf(&unused), FUTEX_WAKE_OP_PRIVATE, 0, 0, address, add_zero) >= 0;
}

}  // namespace profd::preload
