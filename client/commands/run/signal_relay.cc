#include "client/commands/run/signal_relay.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <initializer_list>

namespace profd {
namespace {

bool HasEnded(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// A terminal signals the whole process group, so the child already has the signal. The exception is
// a hang-up, which goes only to the session leader.
bool ShouldRelay(const siginfo_t& info, pid_t child) {
  if (info.si_signo == SIGCHLD) return false;
  if (info.si_code != SI_KERNEL) return info.si_pid != child;
  return info.si_signo == SIGALRM || (info.si_signo == SIGHUP && getsid(0) == getpid());
}

}  // namespace

SignalRelay::SignalRelay() : original_child_handler_(signal(SIGCHLD, SIG_DFL)) {
  sigfillset(&relayed_);
  // Job control must stop this process too, or the shell would wait for ever.
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&relayed_, number);
  pthread_sigmask(SIG_BLOCK, &relayed_, &original_mask_);
}

void SignalRelay::Restore() const {
  signal(SIGCHLD, original_child_handler_);
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

void SignalRelay::RelayUntilExit(pid_t child) const {
  siginfo_t info{};
  while (!HasEnded(child)) {
    if (sigwaitinfo(&relayed_, &info) > 0 && ShouldRelay(info, child)) kill(child, info.si_signo);
  }
  // Discard pending signals. The one that ended the child must not kill us before we report.
  const timespec no_wait{};
  while (sigtimedwait(&relayed_, &info, &no_wait) > 0) continue;
}

int ImitateExit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // Our core dump would overwrite the command's.
  signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  raise(number);
  return 128 + number;  // The first process of a PID namespace cannot signal itself.
}

}  // namespace profd
