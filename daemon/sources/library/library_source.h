#pragma once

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
    int64_t start_ns = 0;
    // The percentage of a processor above which exact mode gives way to sampled.
    std::optional<double> max_overhead;
    std::function<void()> on_failure;  // The source's thread calls it.
  };

  LibrarySource(std::shared_ptr<TracedProcess> traced, ThreadRenames& renames, Plan plan);

  // Once it is clear that there will be no session, the reason.
  std::optional<std::string> Failure() const;
  // Brings the Tally up to date. It waits for the reader's thread.
  void Drain() { drains_.Request(); }
  // Names an allocator that the session has missed, or is empty.
  std::string MissedAllocator() const;

 private:
  void Run(const std::stop_token& stop);
  std::optional<RemoteControl> AwaitLibrary(const std::stop_token& stop);
  void AwaitOffer(const RemoteControl& control, const std::stop_token& stop);
  bool TryOffer(const RemoteControl& control, const ControlState& state,
                const std::stop_token& stop);
  void Withdraw(const RemoteControl& control, const std::stop_token& stop);
  // Returns false if the session costs too much and the library cannot switch it to sampling.
  bool Read(const MappedRegion& region, ChannelReader& reader, const std::stop_token& stop);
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

  mutable std::mutex mutex_;  // For the next three. It is never held while waiting.
  std::optional<std::string> failure_;
  ControlState offered_state_;
  int64_t offered_at_ = 0;

  DrainRequests drains_;
  TallySink sink_;  // Only `thread_` uses it.
  std::jthread thread_;
};

}  // namespace profd
