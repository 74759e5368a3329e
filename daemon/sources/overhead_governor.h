#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "daemon/sources/overhead_guard.h"
#include "daemon/sources/uprobes/process_probes.h"

namespace profd {

// Keeps all the processes of one recording within one --max-overhead. When uprobes would pass it,
// a thread removes them everywhere, and from then on gives each process a short window in turn. The
// windows of a round are equally long, so that the processes' shares stay comparable. Thread-safe.
class OverheadGovernor {
 public:
  OverheadGovernor(Kernel& kernel, const RecordingSettings& settings)
      : kernel_(kernel), settings_(settings) {}

  // The process's CPU time counts towards the budget from now on.
  void Add(pid_t pid);
  void Remove(pid_t pid);
  // Call it before the probes are placed. The first call may wait, to learn how busy the processes
  // are without them.
  void Govern(pid_t pid, const std::shared_ptr<ProcessProbes>& probes);
  // Waits briefly if the probes look too costly to stay, so that an attach can say so.
  void AwaitFirstVerdict();

  // Adds to what the in-process library has cost. False once that is over the budget.
  bool ChargeLibrary(int64_t cost_ns);

  // By Now(); 0 if the probes have stayed.
  int64_t windows_since() const;
  // For how long each process has had no probes, on average.
  int64_t unobserved_ns() const;
  // Returns once no probe is being moved.
  void Stop();

 private:
  struct Member {
    int64_t cpu_ns = 0;  // By the process's own clock, as is the next.
    int64_t cpu_at_last_turn = 0;
    std::weak_ptr<ProcessProbes> probes;
  };

  void Run(const std::stop_token& stop, OverheadGuard guard);
  void WatchUntilAtRisk(const std::stop_token& stop, OverheadGuard& guard);
  void RemoveAllProbes();
  // Returns the length for the next round's windows.
  int64_t RunRound(const std::stop_token& stop, OverheadGuard& guard, int64_t length);
  // False if a stop has been requested. It also tidies up after forks.
  bool Pause(const std::stop_token& stop, int64_t duration_ns);
  OverheadGuard::Reading Read();
  int64_t ReadCpuLocked();
  bool HasRunSinceLastTurn(pid_t pid);
  std::vector<std::pair<pid_t, std::weak_ptr<ProcessProbes>>> ProbedMembers() const;
  double share() const { return settings_.options.max_overhead / 100; }

  Kernel& kernel_;
  const RecordingSettings& settings_;

  mutable std::mutex mutex_;  // Never held while probes are moved.
  std::condition_variable judged_;
  std::map<pid_t, Member> members_;
  int64_t first_added_at_ = 0;
  int64_t cpu_ns_ = 0;
  int64_t cpu_read_at_ = 0;
  bool has_verdict_ = true;
  int64_t windows_since_ = 0;
  int64_t observed_in_windows_ = 0;
  int64_t stopped_at_ = 0;
  std::optional<OverheadGuard> library_guard_;
  OverheadGuard::Reading library_reading_;
  bool library_is_affordable_ = true;

  int64_t children_cleared_at_ = 0;  // Only the thread uses it.
  std::jthread thread_;
};

}  // namespace profd
