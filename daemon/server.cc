#include "daemon/server.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "common/error.h"
#include "common/io.h"
#include "daemon/base/log.h"
#include "daemon/base/unix_socket.h"

namespace profd {
namespace {

constexpr timeval kIdleLimit{.tv_sec = 60};

Peer PeerOf(int socket) {
  ucred credentials{};
  socklen_t size = sizeof(credentials);
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
    ThrowErrno("cannot identify a client");
  }
  // The first call only gives the size.
  size = 0;
  getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) {
    ThrowErrno("cannot learn a client's groups");
  }
  return {credentials.pid, credentials.uid, credentials.gid, PidNamespace(credentials.pid), groups};
}

// Nothing at the end of the stream. `buffer` keeps what has come of later lines.
std::optional<std::string> ReadRequestLine(int socket, std::string& buffer, ClientTie& tie) {
  size_t end = buffer.find('\n');
  while (end == std::string::npos) {
    if (buffer.size() > Server::kMaxRequestBytes) throw Error("a request must be under 1 MiB");
    std::array<char, 4096> chunk;
    tie.AwaitInput();
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket, chunk.data(), chunk.size()));
    // The kernel says so when a client closes its socket with data still unread.
    if (count < 0 && errno == ECONNRESET) tie.OnReplyLost();
    if (count < 0 || (count == 0 && buffer.empty())) return std::nullopt;
    if (count == 0) return std::exchange(buffer, {});
    buffer.append(chunk.data(), count);
    end = buffer.find('\n', buffer.size() - count);
  }
  std::string line = buffer.substr(0, end);
  buffer.erase(0, end + 1);
  return line;
}

// Sends a last error to a client that is being dropped. It may already be gone.
void SendFarewell(int socket, const std::string& error) {
  const std::string line = Encode(Reply{.error = error});
  send(socket, line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace

Server::Server(std::string socket_path, Profiler& profiler, const Collector& collector)
    : socket_path_(std::move(socket_path)),
      profiler_(profiler),
      collector_(collector),
      listener_(ListenOn(socket_path_)) {}

Server::~Server() {
  unlink(socket_path_.c_str());
  for (const Connection& connection : connections_) shutdown(connection.socket.get(), SHUT_RDWR);
}

void Server::Run(std::span<const int> stop_on) {
  std::vector<pollfd> watched{{.fd = listener_.get(), .events = POLLIN}};
  for (const int fd : stop_on) watched.push_back({.fd = fd, .events = POLLIN});
  while (true) {
    const int ready = TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1));
    if (ready != 1 || watched.front().revents == 0) return;
    try {
      Accept();
    } catch (const std::exception& error) {
      LogWarning(error.what());
    }
  }
}

bool Server::HasRoomFor(const Peer& peer) const {
  if (peer.is_root()) return connections_.size() < kMaxConnections;
  const size_t own = std::ranges::count(connections_, peer.uid, &Connection::uid);
  // A client that holds a recording by one connection needs another to ask about it.
  const size_t holding = std::ranges::count_if(connections_, [&](const Connection& connection) {
    return connection.uid == peer.uid && connection.holds_recording;
  });
  return own < kMaxConnectionsPerUser + std::min(holding, Profiler::kMaxRecordingsPerUser) &&
         connections_.size() < kMaxConnections - kConnectionsKeptForRoot;
}

void Server::Accept() {
  std::erase_if(connections_,
                [](const Connection& old) { return old.done || !old.thread.joinable(); });
  UniqueFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    LogWarning("cannot accept a connection: " + ErrnoText());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return;
  }
  const Peer peer = PeerOf(socket.get());
  if (!HasRoomFor(peer)) {
    return SendFarewell(socket.get(), "profd has too many clients; try again shortly");
  }
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket.get(), SOL_SOCKET, option, &kIdleLimit, sizeof(kIdleLimit));
  }
  Connection& connection = connections_.emplace_back();
  connection.socket = std::move(socket);
  connection.uid = peer.uid;
  connection.thread = std::jthread([this, &connection, peer] {
    try {
      Converse(connection, peer);
    } catch (const std::exception& error) {
      SendFarewell(connection.socket.get(), error.what());
    }
    shutdown(connection.socket.get(), SHUT_RDWR);
    connection.done = true;
  });
}

// Schedules record everyone's processes, so only root may see what they collect.
Answer Server::Serve(const Request& request, const Peer& peer, ClientTie& tie) {
  Answer answer;
  if (request.command == Command::kStored) {
    if (!peer.is_root()) throw Error("only root may read the store; run profctl with sudo");
    answer.SetProfile(SpooledBytes(collector_.ReadStored(request.range, answer.reply)).Lend());
    return answer;
  }
  answer = tie.Serve(request);
  if (answer.reply.status && peer.is_root()) answer.reply.status->collection = collector_.Status();
  return answer;
}

void Server::Converse(Connection& connection, const Peer& peer) {
  const int socket = connection.socket.get();
  ClientTie tie(profiler_, peer, socket);
  std::string buffer;
  while (const std::optional<std::string> line = ReadRequestLine(socket, buffer, tie)) {
    tie.OnNextRequest();
    Answer answer;
    try {
      answer = Serve(DecodeRequest(*line), peer, tie);
    } catch (const Error& error) {
      answer.reply.error = error.what();
    }
    connection.holds_recording = tie.holds_recording();
    try {
      SendAll(socket, Encode(answer.reply));
    } catch (const Error&) {
      return tie.OnReplyLost();
    }
    SendAll(socket, answer.profile);
  }
}

}  // namespace profd
