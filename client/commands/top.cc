#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "client/cli/arguments.h"
#include "client/commands/commands.h"
#include "client/commands/shared/recording.h"
#include "client/commands/top/full_screen.h"
#include "client/commands/top/top_view.h"
#include "client/io/connection.h"
#include "client/io/signal_watch.h"
#include "client/io/terminal.h"
#include "client/report/report.h"
#include "common/clock.h"
#include "common/error.h"

namespace profd {
namespace {

constexpr size_t kRefreshesInWindow = 5;

// Returns the recording that the operand names, or the latest if there is no operand. Returns
// nothing for a PID that is not being recorded now.
std::optional<RecordingInfo> FindWatchedRecording(const Invocation& invocation) {
  const auto recordings = Ask(invocation.socket, {.command = Command::kList}).reply.recordings;
  if (invocation.operands.empty()) {
    if (recordings.empty())
      throw Error("nothing is being recorded; name a process: profctl top PID");
    return recordings.back();
  }
  const std::string& operand = invocation.operands[0];
  if (operand.starts_with('r') && NamesRecording(operand)) {
    const auto listed = std::ranges::find(recordings, operand, &RecordingInfo::id);
    if (listed != recordings.end()) return *listed;
    // Asking for it makes the daemon explain why it is not listed.
    return AskAboutRecording(invocation.socket,
                             {.command = Command::kReport, .recording = operand});
  }
  const int32_t pid = ParsePid(operand);
  for (const RecordingInfo& recording : recordings) {
    const bool active = recording.state == RecordingState::kRecording;
    if (active && std::ranges::count(recording.pids, pid) > 0) return recording;
  }
  return std::nullopt;
}

class TopSession {
 public:
  TopSession(const Invocation& invocation, RecordingInfo recording, const SignalWatch& signals)
      : invocation_(invocation), recording_(std::move(recording)), signals_(signals) {}

  // Returns the signal that ended it, or 0 for the key q.
  int Watch() {
    std::optional<FullScreen> screen(std::in_place);
    while (!settings_.quit) {
      if (IsLive() && Now() >= next_reading_) TakeReading();
      FullScreen::Show(RenderTop(readings_.front(), readings_.back(), title_, settings_,
                                 TerminalOn(STDOUT_FILENO), FullScreen::Height()));
      const int signal = AwaitInput();
      if (signal == SIGTSTP) {
        screen.reset();
        raise(SIGSTOP);
        screen.emplace();
      } else if (signal != 0 && signal != SIGWINCH) {
        return signal;
      }
    }
    return 0;
  }

 private:
  bool IsLive() const { return !settings_.paused && !ended_; }

  void TakeReading() {
    FetchedProfile fetched = FetchSameRecording(invocation_.socket, recording_);
    ViewOptions view = invocation_.view;
    view.objects_may_be_absent = true;
    readings_.push_back(ApplyView(std::move(fetched.profile), view));
    if (readings_.size() > kRefreshesInWindow + 1) readings_.pop_front();
    ended_ = fetched.state != RecordingState::kRecording;
    settings_.since_start |= ended_;
    title_ = recording_.id + (ended_ ? " (ended)  " : "  ") + readings_.back().provenance.command;
    next_reading_ = Now() + invocation_.refresh_ns;
  }

  // Waits for input or until the next reading is due, and applies any keys. Returns a signal, or 0.
  int AwaitInput() {
    std::array<pollfd, 2> sources = {{{STDIN_FILENO, POLLIN}, {signals_.fd(), POLLIN}}};
    const int64_t wait_ms =
        std::clamp<int64_t>((next_reading_ - Now()) / kMillisecond + 1, 0, INT32_MAX);
    poll(sources.data(), sources.size(), IsLive() ? static_cast<int>(wait_ms) : -1);
    if (sources[0].revents != 0) {
      std::array<char, 64> keys{};
      const ssize_t count = read(STDIN_FILENO, keys.data(), keys.size());
      if (count <= 0) return SIGHUP;
      for (ssize_t i = 0; i < count; ++i) PressKey(keys[i], settings_);
    }
    return signals_.Take();
  }

  const Invocation& invocation_;
  RecordingInfo recording_;
  const SignalWatch& signals_;
  TopSettings settings_{invocation_.view.rows, invocation_.view.metric, invocation_.view.cum,
                        invocation_.view.limit.value_or(0)};
  // Starts with an empty profile, which stands for the start of the recording.
  std::deque<Profile> readings_{1};
  std::string title_;
  int64_t next_reading_ = 0;
  bool ended_ = false;
};

// The recording is detached on every way out, including an error.
int AttachAndWatch(const Invocation& invocation, const SignalWatch& signals) {
  HeldRecording recording(invocation.socket, AttachRequest(invocation));
  const int signal = TopSession(invocation, recording.info(), signals).Watch();
  recording.Detach();
  Tell("detached; 'profctl report " + recording.info().id + "' shows the whole recording");
  return signal;
}

int DoTop(const Invocation& invocation) {
  if (isatty(STDIN_FILENO) == 0 || !IsSmartTerminal(STDOUT_FILENO)) {
    throw UsageError("top needs a terminal; in a script, use 'profctl report'");
  }
  CheckRecordingPlan(invocation);
  const std::optional<RecordingInfo> found = FindWatchedRecording(invocation);
  const SignalWatch signals({SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH});
  const int signal =
      found ? TopSession(invocation, *found, signals).Watch() : AttachAndWatch(invocation, signals);
  return signal == 0 ? 0 : 128 + signal;
}

}  // namespace

CommandSpec TopSpec() {
  const OptionGroup own = {"Watching",
                           {{"--interval", "TIME", "Time between refreshes (1s)",
                             [](auto& to, auto& text) { to.refresh_ns = ParseDuration(text); }},
                            InjectOption()}};
  return {.name = "top",
          .summary = "Show a recording live, attaching meanwhile to a process that has none",
          .operands = "[PID|ID]",
          .max_operands = 1,
          .groups = {own, RecordGroup(), RowGroup(), WrapperGroup(false)},
          .examples =
              "  profctl top $(pidof redis-server)\n"
              "  profctl top r1 --alloc-objects --alloc-fn 'zmalloc*'\n",
          .function = DoTop};
}

}  // namespace profd
