#include "daemon/library/inject/injector.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <future>
#include <thread>

#include "common/clock.h"
#include "common/error.h"
#include "common/io.h"
#include "common/library_path.h"
#include "daemon/library/inject/remote_call.h"
#include "daemon/library/inject/saved_pointers.h"
#include "daemon/library/inject/seccomp_check.h"
#include "daemon/library/remote_control.h"
#include "daemon/proc.h"

namespace profd {
namespace {

constexpr int64_t kSafePointTimeNs = 3 * kSecond;
constexpr int64_t kLoadTimeNs = 10 * kSecond;

void CheckTraceable(pid_t tid) {
  const std::string tracer = StatusField(tid, "TracerPid");
  if (!tracer.empty() && tracer != "0") {
    throw Error(fmt::format("process {} is tracing it", tracer));
  }
  if (StatusField(tid, "State").starts_with('T')) throw Error("it is stopped");
  if (StatusField(tid, "x86_Thread_features").find("shstk") != std::string::npos) {
    throw Error("it runs with a shadow stack");
  }
}

LibcCode FindLibc(const RemoteProcess& process) {
  uint64_t base = 0;
  for (const MemoryArea& area : process.Areas()) {
    if (!IsLibc(area)) continue;
    if (area.offset == 0) base = area.start;
    if (area.permissions[2] == 'x') return FindLibcCode(process, base, area);
  }
  throw Error("it is not dynamically linked with glibc");
}

// Fills the memory file that a thread has just made. Another of its threads could have swapped the
// descriptor, so this borrows its own access, and writes to nothing but a memory file.
bool FillMemoryFile(const RemoteProcess& process, int64_t descriptor, std::string_view content) {
  const UniqueFd handle(static_cast<int>(syscall(SYS_pidfd_open, process.pid(), 0)));
  const UniqueFd file(static_cast<int>(syscall(SYS_pidfd_getfd, handle.get(), descriptor, 0)));
  return fcntl(file.get(), F_GET_SEALS) == 0 &&
         pwrite(file.get(), content.data(), content.size(), 0) == std::ssize(content);
}

// Permissions or a mount namespace may hide the library's file, so the process gets a copy in
// memory. The file is the second choice, for a process without /proc.
void Load(const RemoteProcess& process, Tracee& thread, const LibcCode& libc,
          const std::string& library) {
  const auto call = [&](uint64_t function, std::string_view text, uint64_t number) {
    return CallRemotely(process, thread, libc, function, text, number);
  };
  const std::optional<std::string> content = TryReadFile(library);
  if (!content) ThrowErrno("cannot read " + library);
  const int64_t file = call(libc.memfd_create, kLibraryName, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) ThrowErrno("it cannot make a memory file", static_cast<int>(-file));
  // The dynamic linker remembers the name, so it is one that the program would never use.
  if (FillMemoryFile(process, file, *content)) {
    call(libc.dlopen, fmt::format("/proc/thread-self/fd/././{}", file), RTLD_NOW);
  }
  call(libc.close, "", file);
  if (!RemoteControl::Find(process)) call(libc.dlopen, library, RTLD_NOW);
}

// False if the thread is not at a safe point.
bool TryThread(const RemoteProcess& process, pid_t tid, const LibcCode& libc,
               const std::string& library, const CodeKnowledge& code) {
  if (!CanBeInterrupted(tid)) return false;
  const std::vector<MemoryArea> areas = process.Areas();
  std::optional<Tracee> thread;
  try {
    thread.emplace(tid, Now() + kLoadTimeNs);
  } catch (const Error&) {
    const std::string state = StatusField(tid, "State");
    if (state.empty() || state.starts_with('Z') || state.starts_with('X')) return false;
    throw;
  }
  // Only now can neither the thread's ID nor its program change unseen.
  if (StatusField(tid, "Tgid") != std::to_string(process.pid())) return false;
  if (!code.is_current()) throw Error("it has started another program");
  CheckSeccomp(tid);
  if (!IsAtSafePoint(process, areas, code, thread->Registers())) return false;
  Load(process, *thread, libc, library);
  return true;
}

void LoadAtSafePoint(const RemoteProcess& process, const std::string& library,
                     const CodeKnowledge& code) {
  CheckTraceable(LiveThread(process.pid()));
  const LibcCode libc = FindLibc(process);
  const int64_t deadline = Now() + kSafePointTimeNs;
  // Each try starts the timeouts of some calls again.
  for (int64_t pause = kMillisecond; Now() < deadline; pause += pause / 16) {
    if (process.Ended()) throw Error("it has ended");
    for (const pid_t tid : ListThreads(process.pid())) {
      if (TryThread(process, tid, libc, library, code)) return;
    }
    std::this_thread::sleep_for(std::chrono::nanoseconds(pause));
  }
  throw Error("no thread came to a point where it could safely load a library");
}

}  // namespace

void Inject(const RemoteProcess& process, const std::string& library, const CodeKnowledge& code) {
  // When a tracer thread ends the kernel lets its tracees go, even those that will not stop.
  std::async(std::launch::async, [&] {
    LoadAtSafePoint(process, library, code);
    const std::optional<RemoteControl> control = RemoteControl::Find(process);
    if (!control) throw Error("its dlopen refused the library");
    if (!MayHoldPointers(process, control->RedirectedFunctions(), control->Extent())) {
      control->MarkSearched();
    }
  }).get();
}

}  // namespace profd
