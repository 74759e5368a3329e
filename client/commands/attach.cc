#include <unistd.h>

#include <algorithm>
#include <optional>
#include <set>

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
#include "profile/warning_codes.h"

namespace profd {
namespace {

constexpr int64_t kExitCheckInterval = 250 * kMillisecond;

// Passes on, while there is still time to act, the warnings that make the recording pointless.
class EarlyWarnings {
 public:
  explicit EarlyWarnings(const Invocation& invocation)
      : needs_frees_(NeedsEveryFree(invocation)), keeps_profile_(SavesWholeProfile(invocation)) {}

  // Throws if nothing that was asked for can come of the recording.
  void Check(const RecordingInfo& recording, bool were_told) {
    const bool loses_frees = needs_frees_ && !recording.why_no_frees.empty();
    if (loses_frees && !keeps_profile_)
      throw Error("this view needs every allocation and free, but " + recording.why_no_frees);
    for (size_t i = 0; i < std::min(recording.warnings.size(), recording.warning_codes.size());
         ++i) {
      const bool is_urgent =
          (loses_frees && recording.warnings[i] == recording.why_no_frees) ||
          WarningCode(recording.warning_codes[i]) == warning_code::kChildrenNotRecorded;
      if (is_urgent && told_.insert(recording.warning_codes[i]).second && !were_told)
        Tell("warning: " + recording.warnings[i]);
    }
  }

 private:
  const bool needs_frees_;
  const bool keeps_profile_;
  std::set<std::string> told_;
};

// Ends early on a signal, or when the recording does.
void AwaitDuration(const Invocation& invocation, const RecordingInfo& recording,
                   const SignalWatch& stop, EarlyWarnings& warnings) {
  const int64_t end = Now() + invocation.duration_ns.value_or(0);
  const Progress progress("Recording; Ctrl-C reports now");
  for (int64_t left = end - Now(); left > 0; left = end - Now()) {
    const int64_t wait = std::min(left, kExitCheckInterval) + kMillisecond - 1;
    if (stop.Take(static_cast<int>(wait / kMillisecond)) != 0) return;
    const RecordingInfo latest = LatestInfo(invocation.socket, recording);
    if (latest.state != RecordingState::kRecording) return;
    if (Now() < end) warnings.Check(latest, /*were_told=*/false);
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
    EarlyWarnings warnings(invocation);
    warnings.Check(info, /*were_told=*/true);
    AnnounceRecording(info, saves_to_stdout || prints_data ? STDERR_FILENO : STDOUT_FILENO);
    AwaitDuration(invocation, info, stop, warnings);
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

}  // namespace

CommandSpec AttachSpec() {
  const OptionGroup own = {
      "Attaching",
      {{"--duration", "TIME", "Record for so long (10s, 2m), then detach and report",
        [](auto& to, auto& text) { to.duration_ns = ParseDuration(text); }},
       ChildrenOption(),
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
              "  profctl attach $(pgrep -o postgres) --children --inject --duration 30s\n"
              "  profctl attach 1234 --inject --heap exact\n"
              "  profctl attach --unit nginx --duration 1m\n",
          .function = DoAttach};
}

}  // namespace profd
