#include "daemon/sources/library/inject/injector.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <string>

#include "common/clock.h"
#include "common/error.h"
#include "common/spawn.h"
#include "common/unique_fd.h"
#include "daemon/sources/library/inject/load.h"
#include "daemon/sources/library/inject/tracee.h"

namespace profd {
namespace {

constexpr const char* kInjectorName = "profd-inject";
constexpr std::string_view kCheckArgument = "--internal-check-injection";
constexpr std::string_view kLoadArgument = "--internal-inject";
constexpr int64_t kInjectorLifeNs = 30 * kSecond;

// The injector says kOpened, the daemon answers kProceed, and the injector ends with kSucceeded or
// the reason for a refusal.
constexpr std::string_view kOpened = "opened";
constexpr std::string_view kProceed = "proceed";
constexpr std::string_view kSucceeded = "succeeded";

void SendMessage(int socket, std::string_view text) {
  send(socket, text.data(), text.size(), MSG_NOSIGNAL);
}

// Empty if the other side has gone.
std::string ReceiveMessage(int socket) {
  std::array<char, 4096> buffer{};
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, buffer.data(), buffer.size(), 0));
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

bool IsDaemonThere() {
  pollfd socket{.fd = kHelperSocket, .events = POLLRDHUP};
  return poll(&socket, 1, 0) == 0;
}

void ServeDaemon(pid_t pid, InjectionStep step) {
  const Watchdog watchdog(kInjectorLifeNs);
  prctl(PR_SET_NAME, kInjectorName);
  // Raise our priority, because the target's thread stays stopped while we wait for a CPU.
  setpriority(PRIO_PROCESS, 0, PRIO_MIN);
  // Block signals. The injector exits by itself in a moment, and that is cleaner than being killed.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const RemoteProcess process(pid);
  SendMessage(kHelperSocket, kOpened);
  if (ReceiveMessage(kHelperSocket) != kProceed) {
    throw Error("it has ended, or has started another program");
  }
  step == InjectionStep::kCheck ? CheckLoadable(process) : LoadLibrary(process, IsDaemonThere);
}

}  // namespace

void Inject(pid_t pid, InjectionStep step, const std::function<bool()>& is_current,
            const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    ThrowErrno("cannot make a socket for the injector");
  }
  const UniqueFd socket(ends[0]);
  const std::string argument(step == InjectionStep::kCheck ? kCheckArgument : kLoadArgument);
  const pid_t injector = SpawnHelper(
      "/proc/self/exe", {kInjectorName, argument, std::to_string(pid)}, UniqueFd(ends[1]).get());
  const std::stop_callback hang_up(stop, [&] { shutdown(socket.get(), SHUT_WR); });
  std::string answer = ReceiveMessage(socket.get());
  if (answer == kOpened) {
    // The injector's open files are bound to one program. Check that it is the one that was
    // attached to.
    is_current() ? SendMessage(socket.get(), kProceed) : void(shutdown(socket.get(), SHUT_WR));
    answer = ReceiveMessage(socket.get());
  }
  TEMP_FAILURE_RETRY(waitpid(injector, nullptr, 0));
  if (answer.empty()) throw Error("the injector was killed, or did not finish in time");
  if (answer != kSucceeded) throw Error(answer);
}

void RunInjectorIfAsked(int argc, char** argv) {
  if (argc != 3 || (argv[1] != kCheckArgument && argv[1] != kLoadArgument)) return;
  try {
    ServeDaemon(std::stoi(argv[2]),
                argv[1] == kCheckArgument ? InjectionStep::kCheck : InjectionStep::kLoad);
    SendMessage(kHelperSocket, kSucceeded);
  } catch (const std::exception& error) {
    SendMessage(kHelperSocket, error.what());
  }
  _exit(0);
}

}  // namespace profd
