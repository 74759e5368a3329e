#pragma once

#include <deque>
#include <functional>
#include <list>
#include <span>
#include <vector>

#include "daemon/recording/event_router.h"

namespace profd {

// Starts to record processes that are already running. It runs on the thread that asked, and may
// wait for long. Meanwhile the processes' events wait in their queues. All are prepared and
// injected before any is counted, so that they are counted for the same time.
class Attacher {
 public:
  // `add_target` runs EventRouter::AddTarget on the loop.
  Attacher(RecordingContext& context, std::function<EventRouter::Arrival(pid_t)> add_target)
      : context_(context), add_target_(std::move(add_target)) {}

  // All or none: it throws if any of them cannot be recorded. With --children their descendants
  // follow. Describes the first.
  Process AttachAll(std::span<const HeldProcess> processes,
                    const std::function<void()>& check_cancelled);
  // Those that an open scope holds now.
  void AttachMembers(const std::function<void()>& check_cancelled);

 private:
  struct Candidate;

  using Candidates = std::list<Candidate>;

  // The candidates refer to the children, which are added to `held`.
  void PrepareDescendants(std::span<const HeldProcess> processes, std::deque<HeldProcess>& held,
                          Candidates& members, const std::function<void()>& check_cancelled);
  // These two are for processes that nobody named. It is no error if one has just ended.
  void PrepareMember(const HeldProcess& process, Candidates& members);
  void FinishMembers(Candidates& members);
  // Returns false if the step failed because the process has ended.
  bool TryForMember(const HeldProcess& process, const std::function<void()>& step);
  std::vector<pid_t> Expect(std::vector<pid_t> pids);
  void ForgetAbsent(std::span<const pid_t> expected);
  void Prepare(Candidate& candidate, bool is_named);
  void Finish(Candidate& candidate);
  void RequireUnchanged(const HeldProcess& process) const;

  RecordingContext& context_;
  const std::function<EventRouter::Arrival(pid_t)> add_target_;
};

}  // namespace profd
