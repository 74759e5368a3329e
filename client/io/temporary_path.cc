#include "client/io/temporary_path.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <random>

namespace profd {
namespace {

void RemoveWhateverIsAt(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

// Runs in a helper process. The helper has its own session and name, so it survives when the client
// is killed by process group or by name.
[[noreturn]] void RemoveAfterHangup(int channel, const std::string& path) {
  setsid();
  prctl(PR_SET_NAME, "profd-cleanup");
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  dup2(channel, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  char byte = 0;
  send(STDIN_FILENO, &byte, 1, MSG_NOSIGNAL);
  while (read(STDIN_FILENO, &byte, 1) > 0) continue;
  RemoveWhateverIsAt(path);
  _exit(0);
}

}  // namespace

TemporaryPath::TemporaryPath(const std::string& prefix) {
  std::random_device random;
  path_ = fmt::format("{}{:08x}{:04x}", prefix, random(), random() & 0xffff);
  // If the helper cannot start we go on without it, since the destructor also removes the path.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  lease_.Reset(ends[0]);
  remover_ = fork();
  if (remover_ == 0) RemoveAfterHangup(ends[1], path_);
  close(ends[1]);
  char ready = 0;
  TEMP_FAILURE_RETRY(read(lease_.get(), &ready, 1));
}

TemporaryPath::~TemporaryPath() {
  lease_.Reset();
  if (remover_ > 0) TEMP_FAILURE_RETRY(waitpid(remover_, nullptr, 0));
  RemoveWhateverIsAt(path_);
}

}  // namespace profd
