#pragma once

#include <map>
#include <optional>
#include <string>

#include "client/cli/invocation.h"
#include "client/io/connection.h"

namespace profd {

// The recording that top watches. It attaches if there is none, and again if the daemon restarts.
// What it attached is detached on every way out, including an error.
class TopFeed {
 public:
  explicit TopFeed(const Invocation& invocation);

  // Nothing while the daemon is away. After it has come back, recording() is a new one.
  std::optional<FetchedProfile> Read();
  const RecordingInfo& recording() const { return recording_; }
  // False if there was nothing of our own to detach.
  bool Detach();

 private:
  void Attach(const Request& request);
  bool IsStillThere() const;
  bool Recover();

  const std::string socket_;
  RecordingInfo recording_;
  std::optional<Request> again_;  // What records the same processes, if that is known.
  // By PID. A process that ends while the daemon is away may leave its PID to a stranger.
  std::map<int32_t, UniqueFd> processes_;
  std::optional<HeldRecording> held_;
  bool is_lost_ = false;
};

}  // namespace profd
