#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "daemon/model/traced_process.h"
#include "daemon/sources/library/channel_reader.h"
#include "daemon/sources/library/drain_requests.h"
#include "daemon/sources/library/region.h"
#include "daemon/sources/library/remote_control.h"
#include "daemon/sources/library/script_service.h"
#include "daemon/sources/library/tally_sink.h"

namespace profd {

// Feeds one process's Tally from the library in its process. A thread of its own waits for the
// library to offer a session, and then reads it. Destruction ends the session and drains it,
// and so waits for that thread, which may itself be waiting for one of this process's files.
class LibrarySource {
 public:
  enum class Arrival {
    kDormant,    // It is there, and must be asked for a session.
    kInherited,  // It is there, and offers one at the first allocation after a fork.
    kPreloaded,  // It may be about to load, and then offers one at once.
    kUnwanted,   // Likewise, but uprobes serve the process, so the offer is declined.
  };

  struct Plan {
    Arrival arrival = Arrival::kDormant;
    channel::Settings settings;
    ScriptService::Wishes scripts;
    int64_t start_ns = 0;
    // Its children are recorded too, but wait only briefly for the daemon.
    bool is_service = false;
    // Root must not reopen a descriptor that the process chooses, and has no need to.
    bool takes_region_file = false;
    int64_t born_ns = 0;
    bool was_held_at_fork = false;
    // The source's thread calls the rest. This one is told what exact mode has cost, and returns
    // false when that must give way to sampled. It is empty if there is no limit.
    std::function<bool(int64_t cost_ns)> charge;
    // If set, it loads a library that the process turns out to lack, or throws.
    std::function<void(const std::stop_token&)> inject;
    std::function<void()> on_failure;
  };

  LibrarySource(std::shared_ptr<TracedProcess> traced, ThreadRenames& renames, Plan plan);

  // Once it is clear that there will be no session, the reason.
  std::optional<std::string> Failure() const;
  // Whether a child that it forked then waits for the daemon before its first allocation.
  bool HeldChildAt(int64_t fork_time) const;
  // Brings the Tally up to date. It waits for the reader's thread.
  void Drain() { drains_.Request(); }
  // Names an allocator that the session has missed, or is empty.
  std::string MissedAllocator() const;

 private:
  void Run(const std::stop_token& stop);
  std::optional<RemoteControl> AwaitLibrary(const std::stop_token& stop);
  std::optional<RemoteControl> InjectLate(const std::stop_token& stop);
  void AwaitOffer(const RemoteControl& control, const std::stop_token& stop);
  bool TryOffer(const RemoteControl& control, const ControlState& state,
                const std::stop_token& stop);
  void KeepFollowingChildren(const RemoteControl& control);
  void StopFollowingChildren(const RemoteControl& control);
  void NoteIfChildWentUnseen();
  void Withdraw(const RemoteControl& control, const std::stop_token& stop);
  // Returns false if the session costs too much and the library cannot switch it to sampling.
  bool Read(const RemoteControl& control, const MappedRegion& region, ChannelReader& reader,
            ScriptService& scripts, const std::stop_token& stop);
  void Flush(ChannelReader& reader);
  void FallBackToSampling();
  bool IsOver() const;
  std::string ReasonToDecline();
  bool Pause(const std::stop_token& stop);
  void Fail(std::string reason);

  const std::shared_ptr<TracedProcess> traced_;
  Plan plan_;
  const RemoteProcess process_;
  int64_t pause_ns_;
  int64_t next_renewal_at_ = 0;
  uint32_t lost_children_ = 0;
  int64_t looked_at_ = plan_.born_ns;  // For an offer.
  bool had_session_ = false;

  mutable std::mutex mutex_;  // For the next five. It is never held while waiting.
  int64_t holds_children_since_ = 0;
  int64_t holds_children_until_ = 0;
  std::optional<std::string> failure_;
  ControlState offered_state_;
  int64_t offered_at_ = 0;

  DrainRequests drains_;
  TallySink sink_;  // Only `thread_` uses it.
  std::jthread thread_;
};

}  // namespace profd
