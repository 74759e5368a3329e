#include "daemon/base/proc.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iterator>
#include <set>
#include <sstream>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "common/io.h"

namespace profd {
namespace {

std::string& ProcRoot() {
  static std::string root = "/proc";
  return root;
}

std::string ReadProcFile(pid_t pid, std::string_view entry) {
  return TryReadFile(ProcPath(pid, entry)).value_or("");
}

std::string ReadProcLink(const std::string& path) {
  std::error_code gone;
  return std::filesystem::read_symlink(path, gone);
}

std::vector<pid_t> NumberedEntries(const std::string& directory) {
  std::vector<pid_t> ids;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(directory, gone), end; entry != end;
       entry.increment(gone)) {
    const std::string name = entry->path().filename();
    if (std::isdigit(name.front()) != 0) ids.push_back(std::stoi(name));
  }
  return ids;
}

// The process's IDs, from our namespace down to its own.
std::vector<pid_t> NestedPids(pid_t pid) {
  std::istringstream ids(StatusField(pid, "NSpid"));
  return {std::istream_iterator<pid_t>(ids), {}};
}

uint64_t AncestorNamespace(pid_t pid, size_t levels_up) {
  UniqueFd space(open(ProcPath(pid, "ns/pid").c_str(), O_RDONLY | O_CLOEXEC));
  for (; levels_up > 0; levels_up--) space = UniqueFd(ioctl(space.get(), NS_GET_PARENT));
  struct stat status {};
  return fstat(space.get(), &status) == 0 ? status.st_ino : 0;
}

// Takes a number, and the one character after it, from the front of `text`.
uint64_t TakeMapsNumber(std::string_view& text, int base) {
  uint64_t number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number, base).ptr;
  text.remove_prefix(std::min<size_t>(end - text.data() + 1, text.size()));
  return number;
}

// A line is "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH", with all but the inode in
// hexadecimal.
std::vector<MappedCode> ParseMaps(std::string_view maps, bool only_code) {
  constexpr std::string_view kRights = "rwxp ";
  std::vector<MappedCode> found;
  while (!maps.empty()) {
    std::string_view line = maps.substr(0, maps.find('\n'));
    maps.remove_prefix(std::min(line.size() + 1, maps.size()));
    MappedCode code;
    code.start = TakeMapsNumber(line, 16);
    code.end = TakeMapsNumber(line, 16);
    if (line.size() < kRights.size() || (only_code && line[2] != 'x')) continue;
    code.readable = line[0] == 'r';
    code.writable = line[1] == 'w';
    code.executable = line[2] == 'x';
    code.shared = line[3] == 's';
    line.remove_prefix(kRights.size());
    code.file_offset = TakeMapsNumber(line, 16);
    const uint64_t major = TakeMapsNumber(line, 16);
    code.device = makedev(major, TakeMapsNumber(line, 16));
    code.inode = TakeMapsNumber(line, 10);
    code.path = WithoutDeletedMark(line.substr(std::min(line.find_first_not_of(' '), line.size())));
    found.push_back(std::move(code));
  }
  return found;
}

}  // namespace

void SetProcRoot(std::string directory) { ProcRoot() = std::move(directory); }

std::string ProcPath(pid_t pid, std::string_view entry) {
  return (ProcRoot() + "/" + std::to_string(pid) + "/").append(entry);
}

UniqueFd OpenRoot(pid_t thread) {
  return UniqueFd(open(ProcPath(thread, "root").c_str(), O_PATH | O_CLOEXEC));
}

std::string StatusField(pid_t pid, std::string_view name) {
  const std::string status = ReadProcFile(pid, "status");
  const std::string label = std::string("\n").append(name).append(":\t");
  const size_t found = status.find(label);
  if (found == std::string::npos) return "";
  const size_t start = found + label.size();
  return status.substr(start, status.find('\n', start) - start);
}

std::vector<pid_t> ListProcesses() { return NumberedEntries(ProcRoot()); }

std::vector<pid_t> ListThreads(pid_t pid) { return NumberedEntries(ProcPath(pid, "task")); }

std::vector<pid_t> ListChildren(pid_t pid) {
  std::vector<pid_t> children;
  for (const pid_t thread : ListThreads(pid)) {
    std::istringstream ids(ReadProcFile(pid, "task/" + std::to_string(thread) + "/children"));
    children.insert(children.end(), std::istream_iterator<pid_t>(ids), {});
  }
  return children;
}

std::vector<pid_t> WithDescendants(std::vector<pid_t> pids) {
  std::set<pid_t> known(pids.begin(), pids.end());
  known.insert(getpid());
  for (size_t next = 0; next < pids.size(); ++next) {
    for (const pid_t child : ListChildren(pids[next])) {
      if (known.insert(child).second) pids.push_back(child);
    }
  }
  return pids;
}

pid_t LiveThread(pid_t pid) {
  const auto has_memory = [](pid_t thread) { return !ReadExecutablePath(thread).empty(); };
  if (has_memory(pid)) return pid;
  const std::vector<pid_t> threads = ListThreads(pid);
  const auto live = std::ranges::find_if(threads, has_memory);
  return live == threads.end() ? 0 : *live;
}

std::vector<MappedCode> ReadMappings(pid_t thread) {
  return ParseMaps(ReadProcFile(thread, "maps"), /*only_code=*/false);
}

std::vector<MappedCode> ReadMappedCode(pid_t thread) {
  return ParseMaps(ReadProcFile(thread, "maps"), /*only_code=*/true);
}

std::string ReadProcessName(pid_t pid) {
  std::string name = ReadProcFile(pid, "comm");
  if (!name.empty()) name.pop_back();
  return name;
}

std::string ReadEnvironment(pid_t thread) { return ReadProcFile(thread, "environ"); }

std::string ReadMemory(pid_t thread, uint64_t address, size_t bytes) {
  const UniqueFd memory(open(ProcPath(thread, "mem").c_str(), O_RDONLY | O_CLOEXEC));
  std::string contents(bytes, 0);
  contents.resize(std::max<ssize_t>(
      0, pread(memory.get(), contents.data(), bytes, static_cast<off_t>(address))));
  return contents;
}

std::string ReadCommand(pid_t thread) { return JoinArguments(ReadProcFile(thread, "cmdline")); }

std::string ReadExecutablePath(pid_t thread) {
  return WithoutDeletedMark(ReadProcLink(ProcPath(thread, "exe")));
}

std::string ReadAuxiliaryVector(pid_t thread) {
  const std::string vector = TryReadFile(ProcPath(thread, "auxv")).value_or("");
  return vector.starts_with('\0') ? "" : vector;
}

int64_t ReadCpuTime(pid_t pid) {
  clockid_t clock = 0;
  return clock_getcpuclockid(pid, &clock) == 0 ? Now(clock) : 0;
}

int64_t ReadCpuTimeOfReapedChildren(pid_t pid) {
  // Fields are counted from the end of the name, which may hold spaces.
  constexpr int kFieldsBefore = 13;
  const std::string stat = ReadProcFile(pid, "stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < kFieldsBefore; ++field) fields >> skipped;
  int64_t user = 0;
  int64_t system = 0;
  fields >> user >> system;
  return (user + system) * (kSecond / sysconf(_SC_CLK_TCK));
}

std::string JoinArguments(std::string arguments) {
  constexpr size_t kMaxCommandBytes = 4096;
  arguments.resize(std::min(arguments.size(), kMaxCommandBytes));
  std::ranges::replace(arguments, '\0', ' ');
  arguments.erase(arguments.find_last_not_of(' ') + 1);
  return arguments;
}

std::string WithoutDeletedMark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  if (path.ends_with(kMark)) path.remove_suffix(kMark.size());
  return std::string(path);
}

uint64_t PidNamespace(pid_t pid) { return AncestorNamespace(pid, 0); }

pid_t TranslatePid(pid_t viewer, pid_t pid) {
  const uint64_t space = PidNamespace(viewer);
  if (space == PidNamespace(getpid())) return pid;
  const size_t depth = NestedPids(viewer).size();
  if (depth == 0) return 0;
  for (const pid_t candidate : ListProcesses()) {
    const std::vector<pid_t> ids = NestedPids(candidate);
    if (ids.size() >= depth && ids[depth - 1] == pid &&
        AncestorNamespace(candidate, ids.size() - depth) == space) {
      return candidate;
    }
  }
  return 0;
}

void EnsureOwnProc() {
  if (ReadProcLink("/proc/self") == std::to_string(getpid())) return;
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0) {
    throw Error("/proc is not of this PID namespace; mount it, as `unshare --mount-proc` does");
  }
}

}  // namespace profd
