#pragma once

#include <functional>
#include <span>
#include <vector>

#include "daemon/recording/event_router.h"

namespace profd {

// Starts to record processes that are already running. It runs on the thread that asked, and may
// wait for long. Meanwhile the processes' events wait in their queues.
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

  void AttachDescendants(std::span<const HeldProcess> processes,
                         const std::function<void()>& check_cancelled);
  // For a process that nobody named. It is no error if that has just ended.
  void AttachMember(const HeldProcess& process);
  std::vector<pid_t> Expect(std::vector<pid_t> pids);
  void ForgetAbsent(std::span<const pid_t> expected);
  void Prepare(Candidate& candidate, bool is_named);
  void Finish(Candidate& candidate);
  void RequireUnchanged(const HeldProcess& process) const;

  RecordingContext& context_;
  const std::function<EventRouter::Arrival(pid_t)> add_target_;
};

}  // namespace profd
