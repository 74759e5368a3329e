#include "tests/unit/replay/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <sstream>

#include "common/error.h"
#include "common/io.h"
#include "daemon/base/log.h"
#include "profile/formats/pprof.h"

namespace {

std::atomic<int64_t> skipped_ns = 0;

}  // namespace

// The linker sends the calls in our own code here.
extern "C" int __real_clock_gettime(clockid_t clock, timespec* time);

extern "C" int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  const int result = __real_clock_gettime(clock, time);
  if (result != 0 || clock != CLOCK_MONOTONIC) return result;
  const int64_t now = time->tv_sec * profd::kSecond + time->tv_nsec + skipped_ns;
  *time = {now / profd::kSecond, now % profd::kSecond};
  return 0;
}

namespace profd::test {
namespace {

const Metric& MetricNamed(const Profile& profile, std::string_view name) {
  const auto found = std::ranges::find(profile.metrics, name, &Metric::name);
  if (found == profile.metrics.end()) throw Error(fmt::format("the profile has no {}", name));
  return *found;
}

std::string Spell(const Profile& profile, NodeId leaf) {
  std::string stack;
  for (const LocationId location : profile.Stack(leaf)) {
    stack.insert(0, profile.functions[profile.locations[location].lines.front().function].name);
  }
  if (stack.starts_with("Root")) return stack.substr(4);
  // A stack that has lost its root without saying so must not pass for a whole one.
  return stack.starts_with('[') ? stack : "?" + stack;
}

// Whether every thread but this one sleeps, in the process and its descendants. It reads the real
// /proc.
bool OthersSleep(pid_t pid) {
  std::error_code gone;
  for (const auto& thread :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), gone)) {
    const std::string stat = TryReadFile(thread.path() / "stat").value_or("");
    const bool runs = Contains(stat, ") R ") || Contains(stat, ") D ");
    if (runs && thread.path().filename() != std::to_string(gettid())) return false;
    std::istringstream children(TryReadFile(thread.path() / "children").value_or(""));
    for (pid_t child = 0; children >> child;) {
      if (!OthersSleep(child)) return false;
    }
  }
  return true;
}

}  // namespace

doctest::String toString(const Sums& sums) {
  std::string text;
  for (const auto& [stack, sum] : sums) text += fmt::format(" {}={}", stack, sum);
  return ("{" + text.substr(0, 2000) + " }").c_str();
}

Sums Replayed::Stacks(std::string_view metric) const {
  const std::vector<int64_t>& values = MetricNamed(profile, metric).values;
  Sums sums;
  for (size_t i = 0; i < values.size(); i++) {
    if (values[i] != 0) sums[Spell(profile, profile.samples[i].node)] += values[i];
  }
  return sums;
}

Sums Replayed::Leaves(std::string_view metric) const {
  Sums leaves;
  for (const auto& [stack, sum] : Stacks(metric)) leaves[stack.substr(stack.size() - 1)] += sum;
  return leaves;
}

int64_t Replayed::Total(std::string_view metric) const {
  int64_t total = 0;
  for (const int64_t value : MetricNamed(profile, metric).values) total += value;
  return total;
}

Accuracy Replayed::AccuracyOf(std::string_view metric) const {
  return MetricNamed(profile, metric).accuracy;
}

bool Replayed::Warns(WarningCode code) const {
  return std::ranges::any_of(profile.warnings, [&](const Warning& said) { return said.Is(code); });
}

std::string Replayed::Warnings() const {
  std::string text;
  for (const Warning& warning : profile.warnings) text += warning.code + ": " + warning.text + "\n";
  return text;
}

Replay::Replay(uint64_t memory_limit) {
  [[maybe_unused]] static const bool is_logging = (StartLogging("error"), true);
  std::filesystem::create_directory(dir_.File("proc"));
  SetProcRoot(dir_.File("proc"));
  // The daemon sees nothing else of itself, so the test's own memory does not shrink the budget.
  std::filesystem::create_directory(ProcPath(getpid(), ""));
  std::filesystem::create_symlink("/proc/self/ns", ProcPath(getpid(), "ns"));
  profiler_.emplace(kernel_, BuildPath("tests/replay_test_worker"), memory_limit);
  NewCode();
}

Replay::~Replay() {
  for (const CodeCopy& code : code_) code.SetFault(Fault::kNone);
  profiler_.reset();
  SetProcRoot("/proc");
}

const CodeCopy& Replay::NewCode() {
  const uint64_t number = code_.size() + 1;
  return code_.emplace_back(dir_.File(fmt::format("letters{}.so", number)), number << 32);
}

Answer Replay::Serve(const Request& request) {
  return profiler_->Serve(request, {.pid = getpid(), .pid_namespace = PidNamespace(getpid())});
}

FakeProcess& Replay::Start(const RecordOptions& options, const CodeCopy* code) {
  const pid_t pid = stand_ins_.emplace_back(Args{"cat"}).pid();
  FakeProcess& process =
      processes_.emplace_back(kernel_, pid, "first", code != nullptr ? *code : code_.front());
  AttachAgain(process, options);
  return process;
}

RecordingInfo Replay::AttachAgain(FakeProcess& process, const RecordOptions& options) {
  const Request attach{
      .command = Command::kAttach, .pids = {process.pid()}, .options = options, .launched = true};
  RecordingInfo info = Serve(attach).reply.recordings.at(0);
  recordings_[process.pid()] = info.id;
  process.JoinRecording();
  return info;
}

Replayed Replay::Report(const FakeProcess& process) {
  return {ReadPprof(
      Serve({.command = Command::kReport, .recording = recordings_.at(process.pid())}).profile)};
}

RecordingInfo Replay::Detach(const FakeProcess& process) {
  return Serve({.command = Command::kDetach, .recording = recordings_.at(process.pid())})
      .reply.recordings.at(0);
}

std::vector<RecordingInfo> Replay::List() {
  return Serve({.command = Command::kList}).reply.recordings;
}

// A turn that was under way may have looked at the clock too early, so it takes two.
void Replay::SkipTime(int64_t nanoseconds) {
  // A question to a worker that is under way, such as for names, would seem to have timed out.
  REQUIRE(Eventually([] { return OthersSleep(getpid()) && OthersSleep(getpid()); }));
  skipped_ns += nanoseconds;
  for (int turn = 0; turn < 2; turn++) {
    const int64_t since = Now();
    REQUIRE(Eventually([&] {
      kernel_.Wake();
      return profiler_->last_progress() >= since;
    }));
  }
}

}  // namespace profd::test
