#pragma once

// Says why a sampled thread is off the CPU.

#include <optional>
#include <span>
#include <string_view>

#include "bpf/shared.h"
#include "common/wait_cause.h"

namespace profd {

// From the thread's state and system call. A futex can be a lock or a condition variable, so for
// one this is a guess.
WaitCause CauseOfWait(thread_state state, const wait_facts& wait);

// Whether the thread's functions say more than its system call does.
bool NeedsFunctions(thread_state state, const wait_facts& wait);

// Whether it may be waiting for a lock that is built on descriptors, as PostgreSQL's for rows are.
bool IsPolling(thread_state state, const wait_facts& wait);

inline constexpr size_t kFramesOfAWait = 6;

// From the functions of a frame that is `depth` frames above the system call. A lock may be built
// on a condition variable or a semaphore, so among the frames kLock beats any other answer.
std::optional<WaitCause> CauseInFunctions(std::span<const std::string_view> functions,
                                          size_t depth);

// Whether wait_facts::lock_owner means anything.
bool WaitsForGlibcMutex(const wait_facts& wait);

}  // namespace profd
