#pragma once

#include <atomic>
#include <list>
#include <span>
#include <string>
#include <thread>

#include "common/unique_fd.h"
#include "daemon/collection/collector.h"
#include "daemon/recording/client_tie.h"
#include "daemon/recording/profiler.h"

namespace profd {

// Serves the Unix socket, each connection on a thread of its own, so that none holds up another.
class Server {
 public:
  static constexpr size_t kMaxConnections = 128;
  static constexpr size_t kMaxConnectionsPerUser = 16;
  static constexpr size_t kConnectionsKeptForRoot = 32;
  static constexpr size_t kMaxRequestBytes = size_t{1} << 20;

  // Takes over a stale socket, but not a live daemon's. Root and the profd group may connect.
  Server(std::string socket_path, Profiler& profiler, const Collector& collector);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Returns once any of the descriptors is readable or closed.
  void Run(std::span<const int> stop_on);

 private:
  struct Connection {
    UniqueFd socket;
    uid_t uid = 0;
    std::atomic<bool> done = false;
    std::atomic<bool> holds_recording = false;
    std::jthread thread;
  };

  bool HasRoomFor(const Peer& peer) const;
  void Accept();
  void Converse(Connection& connection, const Peer& peer);
  Answer Serve(const Request& request, const Peer& peer, ClientTie& tie);

  std::string socket_path_;
  Profiler& profiler_;
  const Collector& collector_;
  UniqueFd listener_;
  std::list<Connection> connections_;
};

}  // namespace profd
