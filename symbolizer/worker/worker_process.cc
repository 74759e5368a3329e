#include "symbolizer/worker/worker_process.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "common/spawn.h"
#include "symbolizer/worker/messages.h"

namespace profd {
namespace {

constexpr size_t kMaxErrorLength = 300;

bool workers_may_stay_root = false;

}  // namespace

void LetWorkersStayRoot() { workers_may_stay_root = true; }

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
  channel_ = Channel(UniqueFd(ends[0]), [this] { ThrowIfStopped(); });
  std::vector<std::string> arguments{"profd-symbols", kWorkerArgument};
  if (workers_may_stay_root) arguments.emplace_back(kMayStayRootArgument);
  pid_ = SpawnHelper(program, std::move(arguments), UniqueFd(ends[1]).get());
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

// A worker that a signal has stopped would hold up every file that it is given.
void WorkerProcess::ThrowIfStopped() const {
  siginfo_t state{};
  waitid(P_PID, pid_, &state, WSTOPPED | WNOHANG | WNOWAIT);
  if (state.si_pid != 0) throw ChannelError("was stopped");
}

void WorkerProcess::Stop() {
  channel_ = Channel(UniqueFd());
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

}  // namespace profd
