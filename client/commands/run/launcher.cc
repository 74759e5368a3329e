#include "client/commands/run/launcher.h"

#include <sys/wait.h>

#include "client/commands/run/startup_trace.h"
#include "client/io/output_file.h"
#include "client/io/terminal.h"
#include "common/clock.h"
#include "common/error.h"

namespace profd {
namespace {

// The exit codes that a shell uses for these failures.
constexpr int kCannotExecute = 126;
constexpr int kCommandNotFound = 127;

[[noreturn]] void ExecAfterGate(int gate, const std::vector<std::string>& command,
                                const std::vector<std::string>& environment) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1) _exit(kCannotExecute);
  execvpe(command[0].c_str(), NullTerminated(command).data(), NullTerminated(environment).data());
  const int code = errno;
  Tell("cannot run " + command[0] + ": " + ErrnoText(code) +
       (code == ENOENT ? "; check its name and PATH" : "; check that it is an executable file"));
  _exit(code == ENOENT ? kCommandNotFound : kCannotExecute);
}

}  // namespace

HeldCommand::HeldCommand(const std::vector<std::string>& command,
                         const std::vector<std::string>& environment)
    : pid_(fork()) {
  if (pid_ < 0) ThrowErrno("cannot start a process");
  if (pid_ == 0) {
    gate_.writer.Reset();
    signals_.Restore();
    ExecAfterGate(gate_.reader.get(), command, environment);
  }
  traced_ = BeginTracing(pid_, command[0]);
  if (!traced_) return;
  const int64_t start = Now();
  OpenGate();
  ended_early_ = !RunToFirstInstructions(pid_);
  loading_ns_ = Now() - start;
}

HeldCommand::~HeldCommand() {
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

Ending HeldCommand::RunToEnd() {
  const int64_t start = Now();
  if (traced_) {
    EndTracing(pid_);
  } else {
    OpenGate();
  }
  signals_.RelayUntilExit(pid_);
  Ending ending{.real_ns = Now() - start + loading_ns_};
  wait4(std::exchange(pid_, -1), &ending.wait_status, 0, &ending.usage);
  return ending;
}

void HeldCommand::OpenGate() { WriteAll(gate_.writer.get(), "x", "to the new process"); }

}  // namespace profd
