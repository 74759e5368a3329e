#include "daemon/library/inject/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <optional>
#include <string>

#include "daemon/library/inject/tracee.h"
#include "unwind/walk.h"

namespace profd {
namespace {

constexpr char kLibcFrame = 'c';
constexpr char kProgramFrame = 'p';

const MemoryArea* AreaAt(const std::vector<MemoryArea>& areas, uint64_t address) {
  const auto area = std::ranges::upper_bound(areas, address, {}, &MemoryArea::end);
  return area != areas.end() && area->Contains(address) ? &*area : nullptr;
}

bool HasRoomOnOwnStack(const std::vector<MemoryArea>& areas, const user_regs_struct& registers) {
  constexpr uint64_t kRoomNeeded = uint64_t{48} * 1024;
  const MemoryArea* area = AreaAt(areas, registers.rsp);
  if (area == nullptr) return false;
  // A thread's control block lies at the top of its stack.
  return area->path == "[stack]" ||
         (area->Contains(registers.fs_base) && registers.rsp < registers.fs_base &&
          registers.rsp - area->start >= kRoomNeeded);
}

// This is how glibc waits for a lock, perhaps with others in hand.
bool WaitsForLock(const user_regs_struct& registers) {
  return registers.orig_rax == SYS_futex && (registers.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT &&
         static_cast<uint32_t>(registers.rdx) == 2;
}

// A letter for each frame, innermost first. Nothing if the stack cannot be walked to its end, or
// passes through the allocator, the dynamic linker or a signal handler.
std::optional<std::string> ClassifyFrames(const RemoteProcess& process,
                                          const std::vector<MemoryArea>& areas,
                                          const CodeKnowledge& code, const user_regs_struct& r) {
  unwind_state state{.pc = r.rip,
                     .regs = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                              r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
                     .interrupted = 1};
  const auto read = [](void* memory, __u64 address, __u64* word) -> long {
    const auto value = (*static_cast<const RemoteProcess**>(memory))->Read<uint64_t>(address);
    *word = value.value_or(0);
    return value ? 0 : -1;
  };
  const RemoteProcess* memory = &process;
  std::string frames;
  unwind_result result = UNWIND_CONTINUE;
  while (result == UNWIND_CONTINUE && frames.size() < size_t{8} * UNWIND_MAX_FRAMES) {
    const uint64_t address = unwind_lookup_address(&state);
    const MemoryArea* area = AreaAt(areas, address);
    const unwind_rule rule = code.rule_at(address);
    if (area == nullptr || rule.kind == UNWIND_SIGNAL || area->name().starts_with("ld-linux") ||
        (!IsLibc(*area) && code.is_in_allocator(address))) {
      return std::nullopt;
    }
    frames += IsLibc(*area) ? kLibcFrame : kProgramFrame;
    result = unwind_step(&state, rule, read, &memory);
  }
  return result == UNWIND_COMPLETE ? std::optional(frames) : std::nullopt;
}

}  // namespace

bool IsAtSafePoint(const RemoteProcess& process, const std::vector<MemoryArea>& areas,
                   const CodeKnowledge& code, const user_regs_struct& registers) {
  if (!HasRoomOnOwnStack(areas, registers) || WaitsForLock(registers)) return false;
  std::optional<std::string> frames = ClassifyFrames(process, areas, code, registers);
  if (!frames) return false;
  // libc may be innermost if it is only waiting, and outermost, where two of its frames start main
  // or a thread. Anywhere else it is calling back, perhaps with a lock held.
  if (WasWaiting(registers)) frames->erase(0, frames->find(kProgramFrame));
  const size_t first_libc = frames->find(kLibcFrame);
  return first_libc == std::string::npos || (first_libc != 0 && frames->size() - first_libc <= 3);
}

}  // namespace profd
