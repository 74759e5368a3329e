#include <fmt/core.h>

#include <optional>

#include "client/commands.h"
#include "client/connection.h"
#include "client/progress.h"
#include "client/recording.h"
#include "client/run/exec.h"
#include "client/run/launcher.h"
#include "client/run/private_daemon.h"
#include "client/terminal.h"
#include "common/clock.h"
#include "common/error.h"

namespace profd {
namespace {

std::string DescribeResources(const Ending& ending) {
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return fmt::format("\nreal {:.3f} s, user {:.3f} s, system {:.3f} s, peak RSS {:.1f} MiB\n",
                     static_cast<double>(ending.real_ns) / kSecond, seconds(ending.usage.ru_utime),
                     seconds(ending.usage.ru_stime),
                     static_cast<double>(ending.usage.ru_maxrss) / 1024);
}

std::string AttachToHeld(const Invocation& invocation, const HeldCommand& command) {
  const Progress progress("Attaching");
  return AskAboutRecording(invocation.socket, {.command = Command::kAttach,
                                               .pids = {command.pid()},
                                               .options = invocation.record,
                                               .launched = true})
      .id;
}

// The recording's ID is empty if the command never started.
std::pair<Ending, std::string> RunRecorded(const Invocation& invocation) {
  HeldCommand command(invocation.operands, CurrentEnvironment());
  std::string id = command.ended_early() ? "" : AttachToHeld(invocation, command);
  return {command.RunToEnd(), std::move(id)};
}

// Returns the command's wait status.
int RunAndReport(Invocation invocation) {
  std::optional<PrivateDaemon> daemon;
  if (!DaemonListens(invocation.socket)) invocation.socket = daemon.emplace().socket_path();
  const auto [ending, id] = RunRecorded(invocation);
  if (id.empty()) return ending.wait_status;
  try {
    FinishRecording(invocation, id, STDERR_FILENO);
    Print(STDERR_FILENO, DescribeResources(ending));
  } catch (const Error& error) {
    // The command's own failure is the greater news.
    if (ending.wait_status == 0) throw;
    Tell(error.what());
  }
  return ending.wait_status;
}

}  // namespace

int DoRun(const Invocation& invocation) {
  CheckRecordingPlan(invocation);
  return ImitateExit(RunAndReport(invocation));
}

}  // namespace profd
