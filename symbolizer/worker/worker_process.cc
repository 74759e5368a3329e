#include "symbolizer/worker/worker_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "symbolizer/worker/messages.h"

namespace profd {
namespace {

constexpr size_t kMaxErrorLength = 300;

// In a session of its own the worker has no terminal, and gets none of a terminal's signals. It
// inherits no environment, which may hold secrets.
pid_t SpawnWorker(const std::string& program, int socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, kWorkerSocket);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kWorkerSocket + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const std::array<char*, 3> arguments = {const_cast<char*>("profd-symbols"),
                                          const_cast<char*>(kWorkerArgument), nullptr};
  char* no_environment = nullptr;
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments.data(), &no_environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) ThrowErrno("cannot start the symbol worker " + program, error);
  return pid;
}

}  // namespace

std::string PrintableLine(std::string_view text) {
  std::string line(text.substr(0, kMaxErrorLength));
  std::erase_if(line, [](char c) { return c < ' ' || c > '~'; });
  return line;
}

WorkerProcess::WorkerProcess(const std::string& program, int64_t patience_ns)
    : patience_ns_(patience_ns) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    ThrowErrno("cannot make a socket for the symbol worker");
  }
  channel_ = Channel(UniqueFd(ends[0]));
  pid_ = SpawnWorker(program, UniqueFd(ends[1]).get());
  try {
    ReceiveAnswer(Now() + Symbolizer::kPatience);
  } catch (const Error& error) {
    Stop();
    throw Error(std::string("cannot start the symbol worker: ") + error.what());
  }
}

std::string WorkerProcess::Ask(std::string_view request, int attached_fd) {
  const int64_t deadline = Now() + patience_ns_;
  channel_.Send(request, deadline, attached_fd);
  return ReceiveAnswer(deadline);
}

std::string WorkerProcess::ReceiveAnswer(int64_t deadline) {
  std::string reply = channel_.Receive(deadline);
  const auto outcome = wire::Decode<ReplyKind>(reply);
  reply.erase(0, sizeof outcome);
  if (outcome != ReplyKind::kAnswered) throw Error(PrintableLine(reply));
  return reply;
}

void WorkerProcess::Stop() {
  channel_ = Channel(UniqueFd());
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

}  // namespace profd
