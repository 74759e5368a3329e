#pragma once

#include <functional>
#include <span>

#include "daemon/recording/event_router.h"

namespace profd {

// Starts to record processes that are already running. It runs on the thread that asked, and may
// wait for long. Meanwhile the processes' events wait in their queues.
class Attacher {
 public:
  // `add_target` runs EventRouter::AddTarget on the loop.
  Attacher(RecordingContext& context, std::function<EventRouter::Arrival(pid_t)> add_target)
      : context_(context), add_target_(std::move(add_target)) {}

  // All or none: it throws if any of them cannot be recorded. Describes the first.
  Process AttachAll(std::span<const HeldProcess> processes,
                    const std::function<void()>& check_cancelled);
  // Those that an open scope holds now.
  void AttachMembers(const std::function<void()>& check_cancelled);

 private:
  struct Candidate;

  void Prepare(Candidate& candidate);
  void Finish(Candidate& candidate);
  void RequireUnchanged(const HeldProcess& process) const;

  RecordingContext& context_;
  const std::function<EventRouter::Arrival(pid_t)> add_target_;
};

}  // namespace profd
