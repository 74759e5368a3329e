#include "daemon/model/code/perf_map.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <vector>

#include "common/clock.h"
#include "common/error.h"
#include "common/io.h"
#include "daemon/base/proc.h"
#include "daemon/model/code/mapped_file.h"
#include "symbolizer/debug_file_search.h"

namespace profd {
namespace {

constexpr size_t kMaxJitNameBytes = 1024;
// Files are stamped by a clock that lags by up to a tick.
constexpr int64_t kStampLag = 10 * kMillisecond;

// Returns an O_PATH descriptor, because really opening a device or a FIFO can have side effects.
std::shared_ptr<const UniqueFd> LocateShared(const UniqueFd& directory, const std::string& path,
                                             uint64_t flags, uint64_t resolve) {
  const open_how how{.flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve};
  UniqueFd handle(
      static_cast<int>(syscall(SYS_openat2, directory.get(), path.c_str(), &how, sizeof(how))));
  return handle ? std::make_shared<UniqueFd>(std::move(handle)) : nullptr;
}

std::string LastWord(const std::string& line) { return line.substr(line.rfind('\t') + 1); }

int64_t ToUnixTime(int64_t time, clockid_t clock) {
  return time + Now(CLOCK_REALTIME) - Now(clock);
}

// Since the boot; nothing if the process is gone.
std::optional<int64_t> ReadStartTime(pid_t pid) {
  constexpr size_t kFieldAfterName = 20;
  const std::string stat = TryReadFile(ProcPath(pid, "stat")).value_or("");
  const std::vector<std::string> fields = absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ');
  if (fields.size() <= kFieldAfterName) return std::nullopt;
  return std::stoll(fields[kFieldAfterName]) * (kSecond / sysconf(_SC_CLK_TCK));
}

// A server may open its map as root and then change to another user. But a PID in another namespace
// may also be an unrelated process's PID in ours, and whoever creates a namespace controls its PIDs
// and its /tmp.
bool RootWroteForThisPid(pid_t pid, const UniqueFd& tmp) {
  if (PidNamespace(pid) == PidNamespace(getpid())) return true;
  const UniqueFd pids(open(ProcPath(pid, "ns/pid").c_str(), O_RDONLY | O_CLOEXEC));
  const UniqueFd makers(ioctl(pids.get(), NS_GET_USERNS));
  const UniqueFd ours(open("/proc/self/ns/user", O_PATH | O_CLOEXEC));
  const auto is = [](const UniqueFd& a, const UniqueFd& b) {
    return IdentityOf(a).device == IdentityOf(b).device &&
           IdentityOf(a).inode == IdentityOf(b).inode;
  };
  return is(makers, ours) && !is(tmp, LocateBelow(-1, "/tmp"));
}

bool TakeHex(absl::string_view& line, uint64_t& value) {
  const absl::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = absl::StripLeadingAsciiWhitespace(line.substr(word.size()));
  return absl::SimpleHexAtoi(word, &value);
}

}  // namespace

// From the end, so that each address is named once however many lines cover it.
JitNames ParsePerfMap(std::string_view text, std::set<uint64_t> addresses) {
  JitNames names;
  while (!text.empty() && !addresses.empty()) {
    const size_t line_start = text.rfind('\n') + 1;
    absl::string_view line =
        absl::StripAsciiWhitespace({text.data() + line_start, text.size() - line_start});
    text = text.substr(0, std::max<size_t>(line_start, 1) - 1);
    uint64_t start = 0;
    uint64_t size = 0;
    if (!TakeHex(line, start) || !TakeHex(line, size) || line.empty()) continue;
    for (auto next = addresses.lower_bound(start); next != addresses.end() && *next - start < size;
         next = addresses.erase(next)) {
      names[*next] = std::string(line.substr(0, kMaxJitNameBytes));
    }
  }
  return names;
}

std::optional<PerfMap> PerfMap::Locate(pid_t pid, const Credentials& reader) {
  const UniqueFd root = OpenRoot(LiveThread(pid));
  PerfMap map;
  map.directory_ = LocateShared(root, "tmp", O_DIRECTORY, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
  map.name_ = "perf-" + LastWord(StatusField(pid, "NSpid")) + ".map";
  const std::string file_system_user = LastWord(StatusField(pid, "Uid"));
  const std::optional<int64_t> started = ReadStartTime(pid);
  if (!map.directory_ || !started || !absl::SimpleAtoi(file_system_user, &map.owner_)) {
    return std::nullopt;
  }
  map.reader_ = reader;
  map.trusts_root_ = RootWroteForThisPid(pid, *map.directory_);
  map.started_unix_ns_ = ToUnixTime(*started, CLOCK_BOOTTIME);
  return map;
}

void PerfMap::NoteStart(int64_t time) {
  started_unix_ns_ = std::max(started_unix_ns_, ToUnixTime(time, CLOCK_MONOTONIC));
}

void PerfMap::NoteEnd(int64_t time) { ended_unix_ns_ = ToUnixTime(time, CLOCK_MONOTONIC); }

std::optional<PerfMap> PerfMap::Opened() const {
  if (file_) return *this;
  PerfMap opened = *this;
  const ScopedFileRights rights(reader_);
  // A symbolic link is not followed, so that we can refuse it. A mount is refused too, since it
  // could expose any of root's files.
  opened.file_ = LocateShared(*directory_, name_, O_NOFOLLOW, RESOLVE_NO_XDEV);
  opened.directory_.reset();
  return opened.file_ ? std::optional(opened) : std::nullopt;
}

JitNames PerfMap::Read(std::set<uint64_t> addresses) const {
  struct stat status {};
  if (fstat(file_->get(), &status) != 0) ThrowErrno("it cannot be read");
  if (!S_ISREG(status.st_mode) || status.st_nlink > 1) throw Error("it is a link, or no file");
  if (status.st_uid != owner_ && (status.st_uid != 0 || !trusts_root_)) {
    throw Error("it belongs to another user");
  }
  if (status.st_size > kMaxBytes) throw Error("it is over 128 MiB long");
  const auto written =
      static_cast<__int128>(status.st_mtim.tv_sec) * kSecond + status.st_mtim.tv_nsec;
  if (written + kStampLag < started_unix_ns_ || written > ended_unix_ns_) {
    throw Error("another process with that PID wrote it");
  }
  const ScopedFileRights rights(reader_);
  const UniqueFd file = OpenLocated(*file_);
  if (!file) throw Error(errno == EACCES ? kUnreadable : ErrnoText());
  std::string text(status.st_size, '\0');
  if (!ReadExactly(file.get(), text.data(), text.size())) throw Error("it was being rewritten");
  return ParsePerfMap(text, std::move(addresses));
}

}  // namespace profd
