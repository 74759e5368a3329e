#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "client/cli/arguments.h"
#include "client/commands/commands.h"
#include "client/commands/shared/recording.h"
#include "client/io/connection.h"
#include "client/io/output_file.h"
#include "client/io/progress.h"
#include "client/io/signal_watch.h"
#include "client/io/terminal.h"
#include "common/clock.h"
#include "common/error.h"

namespace profd {
namespace {

constexpr int64_t kExitCheckInterval = 250 * kMillisecond;

// Ends early on a signal, or when the recording does.
void AwaitDuration(const Invocation& invocation, const RecordingInfo& recording,
                   const SignalWatch& stop) {
  const int64_t end = Now() + invocation.duration_ns.value_or(0);
  const Progress progress("Recording; Ctrl-C reports now");
  for (int64_t left = end - Now(); left > 0; left = end - Now()) {
    const int64_t wait = std::min(left, kExitCheckInterval) + kMillisecond - 1;
    if (stop.Take(static_cast<int>(wait / kMillisecond)) != 0) return;
    if (StateOf(invocation.socket, recording) != RecordingState::kRecording) return;
  }
}

void AnnounceRecording(const RecordingInfo& recording, int fd) {
  for (const std::string& warning : recording.warnings) Tell("warning: " + warning);
  Print(fd, recording.id + "\n");
}

void RecordForDuration(const Invocation& invocation) {
  // If a program will parse standard output, everything else must go to standard error.
  const bool saves_to_stdout = IsStandardOutput(invocation.output);
  const bool prints_data =
      invocation.output.empty() && invocation.format.value_or(Format::kTable) != Format::kTable;
  Request request = AttachRequest(invocation);
  // The daemon keeps the time too, since this process may be stopped.
  request.duration_ns = invocation.duration_ns;
  std::optional<HeldRecording> recording;
  {
    const SignalWatch stop({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
    const RecordingInfo& info = recording.emplace(invocation.socket, request).info();
    AnnounceRecording(info, saves_to_stdout || prints_data ? STDERR_FILENO : STDOUT_FILENO);
    AwaitDuration(invocation, info, stop);
    // `timeout` and some shells signal both the process and its group.
    while (stop.Take() != 0) continue;
  }
  Profile profile = FinishRecording(invocation.socket, *recording);
  SaveRecording(invocation, profile);
  PrintRecording(invocation, std::move(profile), saves_to_stdout ? STDERR_FILENO : STDOUT_FILENO);
}

int DoAttach(const Invocation& invocation) {
  if (!invocation.duration_ns && (!invocation.output.empty() || invocation.format)) {
    throw UsageError("-o and --format need --duration; or attach now, and use 'profctl report'");
  }
  CheckRecordingPlan(invocation);
  if (invocation.duration_ns) {
    CheckMetricIsRecorded(invocation);
    RecordForDuration(invocation);
  } else {
    AnnounceRecording(AskWithProgress("Attaching", invocation.socket, AttachRequest(invocation)),
                      STDOUT_FILENO);
  }
  return 0;
}

OptionSpec ScopeOption(std::string name, std::string value, std::string help, Scope::Kind kind) {
  const auto apply = [kind](Invocation& to, const std::string& text) {
    // The daemon has a different working directory, so a relative path is made absolute here.
    const bool is_here = kind == Scope::Kind::kCgroup && access(text.c_str(), F_OK) == 0;
    to.scope = {kind, is_here ? std::filesystem::absolute(text).string() : text};
  };
  return {std::move(name), std::move(value), std::move(help), apply, "scope"};
}

OptionGroup ScopeGroup() {
  using enum Scope::Kind;
  return {"In place of PIDs (later processes too; --heap is off unless given)",
          {ScopeOption("--name", "REGEX", "Those whose executable's base name matches", kName),
           ScopeOption("--cgroup", "DIR", "Those in a cgroup, or below it", kCgroup),
           ScopeOption("--unit", "NAME", "Those of a systemd unit", kUnit),
           ScopeOption("--all", "", "The whole machine", kAll)}};
}

}  // namespace

CommandSpec AttachSpec() {
  const OptionGroup own = {
      "Attaching",
      {{"--duration", "TIME", "Record for so long (10s, 2m), then detach and report",
        [](auto& to, auto& text) { to.duration_ns = ParseDuration(text); }},
       InjectOption()}};
  return {.name = "attach",
          .summary = "Start recording running processes, and print the recording's ID",
          .operands = "PID...",
          .max_operands = kAnyNumber,
          .groups = {ScopeGroup(), own, RecordGroup(), TimelineGroup(), WrapperGroup(true),
                     OutputGroup(), RowGroup(), ViewGroup()},
          .examples =
              "  profctl attach $(pidof redis-server)\n"
              "  profctl attach 1234 --duration 30s -o redis.pb.gz\n"
              "  profctl attach 1234 --inject --heap exact\n"
              "  profctl attach --unit nginx --duration 1m\n",
          .function = DoAttach};
}

}  // namespace profd
