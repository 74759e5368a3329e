#include <fmt/format.h>
#include <sys/wait.h>

#include <functional>
#include <optional>

#include "client/commands/commands.h"
#include "client/commands/run/exec.h"
#include "client/commands/run/launcher.h"
#include "client/commands/run/preload_environment.h"
#include "client/commands/run/private_daemon.h"
#include "client/commands/shared/recording.h"
#include "client/io/connection.h"
#include "client/io/terminal.h"
#include "common/clock.h"
#include "common/elf_class.h"
#include "common/error.h"
#include "profile/metrics.h"

namespace profd {
namespace {

constexpr uint32_t kRunFreq = 999;

std::string DescribeResources(const Ending& ending) {
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return fmt::format("\nreal {:.3f} s, user {:.3f} s, system {:.3f} s, peak RSS {:.1f} MiB\n",
                     static_cast<double>(ending.real_ns) / kSecond, seconds(ending.usage.ru_utime),
                     seconds(ending.usage.ru_stime),
                     static_cast<double>(ending.usage.ru_maxrss) / 1024);
}

// A 32-bit program cannot load the library, and its dynamic linker would complain of that.
std::vector<std::string> EnvironmentOfCommand(const Invocation& invocation,
                                              const std::string& announce_socket) {
  const std::optional<std::string> program = FindProgram(invocation.operands.front());
  if (program && Is32BitElf(*program)) return CurrentEnvironment();
  return WithPreloadedLibrary(CurrentEnvironment(), invocation.record, announce_socket);
}

// Leaves `recording` empty if the command never started.
Ending RunRecorded(const Invocation& invocation, const std::string& announce_socket,
                   std::optional<HeldRecording>& recording) {
  HeldCommand command(invocation.operands, EnvironmentOfCommand(invocation, announce_socket));
  if (!command.ended_early()) {
    recording.emplace(invocation.socket, Request{.command = Command::kAttach,
                                                 .pids = {command.pid()},
                                                 .options = invocation.record,
                                                 .launched = true});
  }
  return command.RunToEnd();
}

// Prints the step's error instead of throwing it. The command has run by now, so the remaining
// steps should still be tried.
bool Attempt(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    Tell(error.what());
    return false;
  }
}

// Returns a wait status.
int RunAndReport(Invocation invocation) {
  std::optional<PrivateDaemon> daemon;
  const std::optional<std::string> forbidden = WhyDaemonIsForbidden(invocation.socket);
  if (forbidden) Tell("going on without the daemon: " + *forbidden);
  if (forbidden || !DaemonListens(invocation.socket))
    invocation.socket = daemon.emplace().socket_path();
  const std::string announce_socket = daemon ? daemon->AnnounceSocket() : "";
  if (!announce_socket.empty() && IsCpuMetric(invocation.view.metric)) {
    throw Error("CPU samples need the daemon; use sudo, or start the profd service");
  }
  std::optional<HeldRecording> recording;
  const Ending ending = RunRecorded(invocation, announce_socket, recording);
  if (!recording) return ending.wait_status;
  std::optional<Profile> profile;
  bool kept = Attempt([&] {
    profile = FinishRecording(invocation.socket, *recording);
    SaveRecording(invocation, *profile);
  });
  const bool printed =
      profile && Attempt([&] { PrintRecording(invocation, std::move(*profile), STDERR_FILENO); });
  if (invocation.output.empty()) kept = printed;
  Attempt([&] { Print(STDERR_FILENO, DescribeResources(ending)); });
  // If the command failed, its status takes precedence over a failure to report.
  return kept || ending.wait_status != 0 ? ending.wait_status : W_EXITCODE(1, 0);
}

int DoRun(const Invocation& invocation) {
  CheckRecordingPlan(invocation);
  CheckMetricIsRecorded(invocation);
  return ImitateExit(RunAndReport(invocation));
}

}  // namespace

CommandSpec RunSpec() {
  return {.name = "run",
          .summary = "Record a command from start to end, and report on standard error",
          .operands = "-- COMMAND...",
          .min_operands = 1,
          .max_operands = kAnyNumber,
          .operands_are_a_command = true,
          .groups = {RecordGroup(), TimelineGroup(), WrapperGroup(true), OutputGroup(), RowGroup(),
                     ViewGroup()},
          .examples =
              "  profctl run -- sqlite3 shop.db '.read report.sql'\n"
              "  profctl run --heap sampled -o build.pb.gz -- make -j8\n"
              "  profctl run --count-calls 'parse*' -o profile.html -- ./server --check\n",
          .defaults = {.freq = kRunFreq, .heap = HeapMode::kExact},
          .function = DoRun};
}

}  // namespace profd
