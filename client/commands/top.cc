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
#include "client/commands/top/top_feed.h"
#include "client/commands/top/top_view.h"
#include "client/io/signal_watch.h"
#include "client/io/terminal.h"
#include "client/report/brief_facts.h"
#include "client/report/report.h"
#include "common/clock.h"
#include "common/error.h"

namespace profd {
namespace {

constexpr size_t kRefreshesInWindow = 5;

class TopSession {
 public:
  TopSession(const Invocation& invocation, TopFeed& feed, const SignalWatch& signals)
      : invocation_(invocation), feed_(feed), signals_(signals) {}

  // Returns the signal that ended it, or 0 for the key q.
  int Watch() {
    std::optional<FullScreen> screen(std::in_place);
    while (!settings_.quit) {
      if (IsLive() && Now() >= next_reading_) TakeReading();
      FollowSelection();
      FullScreen::Show(
          view_.Render(contents_, settings_, TerminalOn(STDOUT_FILENO), FullScreen::Height()));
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
    std::optional<FetchedProfile> fetched = feed_.Read();
    next_reading_ = Now() + invocation_.refresh_ns;
    if (!fetched) {
      contents_.title = "profd has gone; waiting for it to come back";
      has_restarted_ = true;
      readings_are_stale_ = true;
      return;
    }
    if (std::exchange(readings_are_stale_, false)) readings_ = std::deque<Profile>(1);
    ViewOptions view = invocation_.view;
    view.objects_may_be_absent = true;
    const Profile& now = readings_.emplace_back(ApplyView(std::move(fetched->profile), view));
    if (readings_.size() > kRefreshesInWindow + 1) readings_.pop_front();
    ended_ = fetched->state != RecordingState::kRecording;
    settings_.query.since_start |= ended_;
    if (settings_.query.metric.empty()) settings_.query.metric = now.provenance.default_metric;
    contents_.title = feed_.recording().id + (has_restarted_ ? " (since profd restarted)" : "") +
                      (ended_ ? " (ended)  " : "  ") + now.provenance.command;
    contents_.facts = BriefFacts(now);
    contents_.warnings.clear();
    for (const Warning& warning : now.warnings) contents_.warnings.push_back(warning.text);
    Tabulate();
  }

  // The selection stays with its row when the order changes.
  void Tabulate() {
    contents_.table = MakeTopTable(readings_.front(), readings_.back(), settings_.query);
    const auto in_span = [this](int64_t Presentation::*time) {
      return readings_.back().presentation.*time -
             (settings_.query.since_start ? 0 : readings_.front().presentation.*time);
    };
    contents_.tracing_ns = in_span(&Presentation::tracing_ns);
    contents_.idle_ns = in_span(&Presentation::idle_ns);
    contents_.callers.reset();
    const std::vector<TopRow>& rows = contents_.table.rows;
    const auto kept = std::ranges::find(rows, selected_, &TopRow::name);
    if (settings_.has_selection && kept != rows.end()) settings_.selected = kept - rows.begin();
  }

  void FollowSelection() {
    const std::vector<TopRow>& rows = contents_.table.rows;
    settings_.selected =
        std::clamp<int64_t>(settings_.selected, 0, std::max<int64_t>(0, std::ssize(rows) - 1));
    const TopName name =
        settings_.has_selection && !rows.empty() ? rows[settings_.selected].name : TopName();
    if (std::exchange(selected_, name) != name || !settings_.shows_callers)
      contents_.callers.reset();
    if (settings_.shows_callers && !contents_.callers && !rows.empty()) {
      contents_.callers =
          MakeCallersTable(readings_.front(), readings_.back(), settings_.query, name);
      contents_.places = DescribeTopPlaces(readings_.back(), settings_.query, name,
                                           TerminalOn(STDOUT_FILENO).width);
    }
  }

  // Waits for input or until the next reading is due, and applies any keys. Returns a signal, or 0.
  int AwaitInput() {
    std::array<pollfd, 2> sources = {{{STDIN_FILENO, POLLIN}, {signals_.fd(), POLLIN}}};
    const int64_t wait_ms =
        std::clamp<int64_t>((next_reading_ - Now()) / kMillisecond + 1, 0, INT32_MAX);
    poll(sources.data(), sources.size(), IsLive() ? static_cast<int>(wait_ms) : -1);
    if (sources[0].revents != 0) {
      std::array<char, 4096> keys{};
      const ssize_t count = read(STDIN_FILENO, keys.data(), keys.size());
      if (count <= 0) return SIGHUP;
      if (PressKeys({keys.data(), static_cast<size_t>(count)}, view_.page(), settings_)) Tabulate();
    }
    return signals_.Take();
  }

  const Invocation& invocation_;
  TopFeed& feed_;
  const SignalWatch& signals_;
  TopSettings settings_{{.rows = invocation_.view.rows,
                         .metric = invocation_.view.metric,
                         .inclusive = invocation_.view.cum,
                         .limit = invocation_.view.limit.value_or(0)}};
  // Starts with an empty profile, which stands for the start of the recording.
  std::deque<Profile> readings_{1};
  TopContents contents_;
  TopName selected_;
  TopView view_;
  int64_t next_reading_ = 0;
  bool ended_ = false;
  bool has_restarted_ = false;
  bool readings_are_stale_ = false;
};

int DoTop(const Invocation& invocation) {
  if (isatty(STDIN_FILENO) == 0 || !IsSmartTerminal(STDOUT_FILENO)) {
    throw UsageError("top needs a terminal; in a script, use 'profctl report'");
  }
  CheckRecordingPlan(invocation);
  const SignalWatch signals({SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH});
  TopFeed feed(invocation);
  const int signal = TopSession(invocation, feed, signals).Watch();
  if (feed.Detach())
    Tell("detached; 'profctl report " + feed.recording().id + "' shows the whole recording");
  return signal == 0 ? 0 : 128 + signal;
}

}  // namespace

CommandSpec TopSpec() {
  const OptionGroup own = {"Watching",
                           {{"--interval", "TIME", "Time between refreshes (1s)",
                             [](auto& to, auto& text) { to.refresh_ns = ParseDuration(text); }},
                            ChildrenOption(),
                            InjectOption()}};
  return {.name = "top",
          .summary = "Show a recording live, attaching meanwhile to a process that has none",
          .operands = "[PID...|ID]",
          .max_operands = kAnyNumber,
          .groups = {ScopeGroup(), own, RecordGroup(), RowGroup(), WrapperGroup(false)},
          .examples =
              "  profctl top $(pidof redis-server)\n"
              "  profctl top --unit nginx --inject\n"
              "  profctl top r1 --alloc-objects --alloc-fn 'zmalloc*'\n",
          .function = DoTop};
}

}  // namespace profd
