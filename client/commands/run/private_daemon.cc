#include "client/commands/run/private_daemon.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "client/commands/run/exec.h"
#include "client/io/connection.h"
#include "common/error.h"

namespace profd {
namespace {

std::string FindProfd() {
  std::error_code ignored;
  auto beside = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("profd");
  if (beside.is_absolute() && access(beside.c_str(), X_OK) == 0) return beside;
  if (const auto found = FindProgram("profd")) return *found;
  throw Error("no daemon is running, and profd is neither beside profctl nor on PATH; install it");
}

[[noreturn]] void ThrowNoFolder(int code) {
  throw Error("cannot create a temporary folder: " + ErrnoText(code) +
              "; set TMPDIR to a writable folder");
}

std::string PrefixOfPrivateFolder() {
  std::error_code error;
  const auto parent = std::filesystem::temp_directory_path(error);
  if (error) ThrowNoFolder(error.value());
  return std::filesystem::absolute(parent / "profd-");
}

// Detaches from the user's terminal and standard streams, and runs the daemon.
[[noreturn]] void KeepDaemon(const std::vector<std::string>& command, int folder_lease, int input,
                             int log) {
  constexpr int kLease = STDERR_FILENO + 1;
  setsid();
  signal(SIGCHLD, SIG_DFL);
  dup2(input, STDIN_FILENO);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  dup3(folder_lease, kLease, O_CLOEXEC);
  closefrom(kLease + 1);
  pid_t daemon = 0;
  const std::vector<char*> arguments = NullTerminated(command);
  const int error = posix_spawn(&daemon, arguments[0], nullptr, nullptr, arguments.data(), environ);
  if (error == 0) {
    TEMP_FAILURE_RETRY(waitpid(daemon, nullptr, 0));
  } else {
    dprintf(STDERR_FILENO, "%s: %s\n", arguments[0], ErrnoText(error).c_str());
  }
  _exit(0);
}

std::string LastLogLine(int log) {
  std::array<char, 4096> tail;
  const off_t start = std::max<off_t>(0, lseek(log, 0, SEEK_END) - off_t{tail.size()});
  std::string text(tail.data(), std::max<ssize_t>(0, pread(log, tail.data(), tail.size(), start)));
  text.erase(text.find_last_not_of('\n') + 1);
  return text.empty() ? "it ended without a word; run profd to see how"
                      : text.substr(text.rfind('\n') + 1);
}

}  // namespace

PrivateDaemon::PrivateDaemon() : folder_(PrefixOfPrivateFolder()) {
  const std::string program = FindProfd();
  Pipe input;
  const UniqueFd log(memfd_create("profd-log", MFD_CLOEXEC));
  if (!log) ThrowErrno("cannot create the daemon's log");
  if (mkdir(folder_.path().c_str(), S_IRWXU) != 0) ThrowNoFolder(errno);
  keeper_ = fork();
  if (keeper_ == 0) {
    KeepDaemon(
        {program, "--socket", socket_path(), "--state-dir", folder_.path(), "--exit-with-stdin",
         "--log-level", "warn", "--config", "/dev/null", "--announce-socket", announce_path()},
        folder_.lease(), input.reader.get(), log.get());
  }
  if (keeper_ < 0) ThrowErrno("cannot start profd");
  lifeline_ = std::move(input.writer);
  AwaitListening(log.get());
}

PrivateDaemon::~PrivateDaemon() {
  lifeline_.Reset();
  TEMP_FAILURE_RETRY(waitpid(keeper_, nullptr, 0));
}

std::string PrivateDaemon::AnnounceSocket() const {
  return access(announce_path().c_str(), F_OK) == 0 ? announce_path() : "";
}

void PrivateDaemon::AwaitListening(int log) const {
  while (!DaemonListens(socket_path())) {
    if (waitpid(keeper_, nullptr, WNOHANG) != 0) {
      throw Error("no daemon is running, and a private one cannot start: " + LastLogLine(log));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace profd
