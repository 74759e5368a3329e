#pragma once

// What /proc says about a process. One that is gone gives empty answers.

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/unique_fd.h"

namespace profd {

// A mapping, from /proc or from the kernel's report of an mmap.
struct MappedCode {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  uint64_t inode = 0;  // 0 without a file.
  std::string path;
  uint64_t device = 0;
  bool executable = true;
  bool writable = false;  // These three are known only from /proc.
  bool shared = false;
  bool readable = false;

  bool Contains(uint64_t address) const { return address >= start && address < end; }
  std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
};

// The kernel's report of an mmap of code, or of an exec.
struct MappingReport {
  int64_t time = 0;
  bool is_exec = false;  // The later reports are of the process's next program.
  MappedCode code;
};

// For tests: the processes' folders are in `directory` from now on. No other thread may be running.
void SetProcRoot(std::string directory);
std::string ProcPath(pid_t pid, std::string_view entry);

// The process's root directory, as an O_PATH descriptor.
UniqueFd OpenRoot(pid_t thread);

// The value of a line of the process's status file, such as "Tgid".
std::string StatusField(pid_t pid, std::string_view name);

std::vector<pid_t> ListProcesses();
// The leader first.
std::vector<pid_t> ListThreads(pid_t pid);

// The processes, and then all that descend from them, each after its parent. Our own process and
// its helpers are left out.
std::vector<pid_t> WithDescendants(std::vector<pid_t> pids);
std::vector<pid_t> ListChildren(pid_t pid);

// Returns the leader, or another thread if the leader has exited, or 0. Only a live thread's /proc
// entries show the process's memory.
pid_t LiveThread(pid_t pid);

// Returns all mappings, by address.
std::vector<MappedCode> ReadMappings(pid_t thread);
// Only the executable ones.
std::vector<MappedCode> ReadMappedCode(pid_t thread);
std::string ReadProcessName(pid_t pid);
std::string ReadCommand(pid_t thread);
std::string ReadExecutablePath(pid_t thread);
// It holds addresses in the program and on its first stack, and so tells one exec from another,
// even of the same file. A forked child has its parent's. Empty in the middle of an exec.
std::string ReadAuxiliaryVector(pid_t thread);
std::string ReadEnvironment(pid_t thread);
// Fewer bytes if the rest cannot be read.
std::string ReadMemory(pid_t thread, uint64_t address, size_t bytes);
int64_t ReadCpuTime(pid_t pid);
int64_t ReadCpuTimeOfReapedChildren(pid_t pid);

// Joins NUL-terminated arguments into one line.
std::string JoinArguments(std::string arguments);
std::string WithoutDeletedMark(std::string_view path);

// The inode number of the process's PID namespace; 0 if unknown.
uint64_t PidNamespace(pid_t pid);

// Our ID for the process that `viewer` knows as `pid`; 0 if there is none.
pid_t TranslatePid(pid_t viewer, pid_t pid);

// Gives this process a /proc of its own PID namespace, if it was started with another's.
void EnsureOwnProc();

}  // namespace profd
