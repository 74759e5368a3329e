#include "client/io/connection.h"

#include <grp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>

#include "client/io/progress.h"
#include "common/error.h"
#include "common/io.h"
#include "common/unique_fd.h"
#include "profile/formats/tree_encoding.h"
#include "profile/limits.h"

namespace profd {
namespace {

constexpr size_t kMaxReplyLine = size_t{64} << 20;

std::string ExplainNoPermission(const std::string& path) {
  const std::string make_group =
      getgrnam("profd") != nullptr
          ? ""
          : "`sudo addgroup --system profd`, `sudo systemctl restart profd`, ";
  return "no permission to use " + path +
         "; run profctl with sudo, or join the group: " + make_group +
         "`sudo adduser $USER profd`, and log in again";
}

// Returns an invalid descriptor if nothing is listening.
UniqueFd ConnectToDaemon(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(address.sun_path)) {
    throw Error("the socket's path " + path + " is over 107 bytes long; choose a shorter one");
  }
  path.copy(address.sun_path, path.size());
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd) ThrowErrno("cannot create a socket");
  if (connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0) return fd;
  if (errno == ENOENT || errno == ECONNREFUSED) return {};
  if (errno == EACCES) throw Error(ExplainNoPermission(path));
  ThrowErrno("cannot connect to " + path);
}

void ReceiveMore(int fd, std::string& received) {
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
  if (count <= 0) throw Error("profd hung up before it had answered; its log says why");
  received.append(buffer.data(), count);
}

ReceivedReply ReceiveReply(int fd) {
  std::string received;
  size_t newline = std::string::npos;
  while (newline == std::string::npos) {
    const size_t searched = received.size();
    if (searched > kMaxReplyLine) throw Error("the reply has no end; is the socket profd's?");
    ReceiveMore(fd, received);
    newline = received.find('\n', searched);
  }
  Reply reply = DecodeReply(std::string_view(received).substr(0, newline + 1));
  if (reply.error) throw Error(*reply.error);
  received.erase(0, newline + 1);
  received.reserve(std::min<uint64_t>(reply.profile_bytes, kMaxFileBytes));
  while (received.size() < reply.profile_bytes) ReceiveMore(fd, received);
  return {std::move(reply), std::move(received)};
}

UniqueFd SendRequest(const std::string& socket_path, const Request& request) {
  UniqueFd fd = ConnectToDaemon(socket_path);
  if (!fd) {
    throw Error("no daemon listens on " + socket_path +
                "; start one with 'sudo systemctl start profd', or give its --socket");
  }
  try {
    SendAll(fd.get(), Encode(request));
  } catch (const Error&) {
    // A daemon that rejects a client sends the reason before closing, so go on and read it.
  }
  return fd;
}

RecordingInfo ReceiveRecording(int fd, const std::string& socket_path, const Request& request) {
  Reply reply = ReceiveReply(fd).reply;
  if (reply.recordings.empty()) throw Error("profd named no recording; is it of this version?");
  RecordingInfo& recording = reply.recordings.front();
  // The first release ignores an option that it does not know.
  if (request.options.children && !recording.children) {
    Ask(socket_path, {.command = Command::kDetach, .recording = recording.id});
    throw Error("the running profd is too old for --children; 'sudo systemctl restart profd'");
  }
  return std::move(recording);
}

// A daemon that has restarted gives out the same IDs again, so the start time must match too.
RecordingInfo InfoIn(const Reply& reply, const RecordingInfo& recording) {
  for (const RecordingInfo& listed : reply.recordings) {
    if (listed.id == recording.id && listed.start_unix_ns == recording.start_unix_ns) {
      return listed;
    }
  }
  throw Error("profd no longer has " + recording.id + ", as after a restart; record again");
}

ReceivedReply AskForReport(const std::string& socket_path, const std::string& recording) {
  return Ask(socket_path,
             {.command = Command::kReport, .recording = recording, .tree_version = kTreeVersion});
}

}  // namespace

bool DaemonListens(const std::string& socket_path) {
  return static_cast<bool>(ConnectToDaemon(socket_path));
}

std::optional<std::string> WhyDaemonIsForbidden(const std::string& socket_path) {
  if (access(socket_path.c_str(), W_OK) == 0 || errno != EACCES) return std::nullopt;
  return ExplainNoPermission(socket_path);
}

ReceivedReply Ask(const std::string& socket_path, const Request& request) {
  return ReceiveReply(SendRequest(socket_path, request).get());
}

RecordingInfo AskAboutRecording(const std::string& socket_path, const Request& request) {
  return ReceiveRecording(SendRequest(socket_path, request).get(), socket_path, request);
}

HeldRecording::HeldRecording(const std::string& socket_path, Request attach)
    : socket_path_(socket_path) {
  attach.detach_on_hangup = true;
  const Progress progress("Attaching");
  connection_ = SendRequest(socket_path, attach);
  info_ = ReceiveRecording(connection_.get(), socket_path, attach);
}

HeldRecording::~HeldRecording() {
  try {
    Detach();
  } catch (const std::exception&) {
    // A destructor must not throw, and it only has to detach when another error is being reported.
  }
}

void HeldRecording::Detach() {
  const UniqueFd connection = std::move(connection_);
  if (!connection) return;
  const Progress progress("Detaching");
  // The daemon closes its end once it has detached.
  shutdown(connection.get(), SHUT_WR);
  for (char byte = 0; TEMP_FAILURE_RETRY(read(connection.get(), &byte, 1)) > 0;) continue;
  // An older daemon does not detach when the connection closes, so ask it to.
  if (LatestInfo(socket_path_, info_).state == RecordingState::kRecording) {
    Ask(socket_path_, {.command = Command::kDetach, .recording = info_.id});
  }
}

RecordingInfo LatestInfo(const std::string& socket_path, const RecordingInfo& recording) {
  return InfoIn(Ask(socket_path, {.command = Command::kList}).reply, recording);
}

Profile FetchProfile(const std::string& socket_path, const std::string& recording) {
  return ReadTreeOrPprof(AskForReport(socket_path, recording).saved_profile);
}

FetchedProfile FetchSameRecording(const std::string& socket_path, const RecordingInfo& recording) {
  ReceivedReply answer;
  try {
    answer = AskForReport(socket_path, recording.id);
  } catch (const Error&) {
    // If a restart is the cause, this throws the better explanation.
    if (DaemonListens(socket_path)) LatestInfo(socket_path, recording);
    throw;
  }
  const RecordingState state = InfoIn(answer.reply, recording).state;
  return {ReadTreeOrPprof(answer.saved_profile), state};
}

}  // namespace profd
