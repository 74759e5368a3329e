#pragma once

#include <optional>
#include <string>

#include "daemon/recording/profiler.h"

namespace profd {

// Ends the recording that a client tied to its connection, when the client is gone or its time is
// up. The kernel closes the connection however the client dies. Only the connection's thread uses
// this, so by the time the daemon hangs up, the recording's probes are gone.
class ClientTie {
 public:
  ClientTie(Profiler& profiler, const Peer& peer, int socket)
      : profiler_(profiler), peer_(peer), socket_(socket) {}
  ClientTie(const ClientTie&) = delete;
  ClientTie& operator=(const ClientTie&) = delete;
  ~ClientTie() { Detach(); }

  bool holds_recording() const { return !held_.empty(); }

  // The client has sent another request, so we assume that it read the last reply.
  void OnNextRequest() { cancellable_.clear(); }
  // Serves the request, and takes note of the recording that it starts.
  Answer Serve(const Request& request);
  // While a recording is held, waits for the socket to be readable, with no limit on idleness.
  void AwaitInput();
  // The client is gone, and never read the last reply.
  void OnReplyLost();

 private:
  bool HasHungUp() const;
  void Detach();

  Profiler& profiler_;
  const Peer& peer_;
  const int socket_;
  std::string held_;         // This and the next member hold a recording's ID.
  std::string cancellable_;  // This recording is discarded if the last reply does not arrive.
  int64_t held_since_ = 0;
  std::optional<int64_t> duration_ns_;
};

}  // namespace profd
