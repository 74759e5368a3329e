#include "client/connection.h"

#include <grp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "common/error.h"
#include "common/io.h"
#include "common/unique_fd.h"

namespace profd {
namespace {

constexpr size_t kMaxReplyLine = size_t{64} << 20;

// No descriptor if nothing listens.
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
  if (errno == EACCES) {
    const std::string make_group =
        getgrnam("profd") != nullptr
            ? ""
            : "`sudo addgroup --system profd`, `sudo systemctl restart profd`, ";
    throw Error("no permission to use " + path + "; run profctl with sudo, or join the group: " +
                make_group + "`sudo adduser $USER profd`, and log in again");
  }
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
  while (received.size() < reply.profile_bytes) ReceiveMore(fd, received);
  return {std::move(reply), std::move(received)};
}

}  // namespace

bool DaemonListens(const std::string& socket_path) {
  return static_cast<bool>(ConnectToDaemon(socket_path));
}

ReceivedReply Ask(const std::string& socket_path, const Request& request) {
  const UniqueFd fd = ConnectToDaemon(socket_path);
  if (!fd) {
    throw Error("no daemon listens on " + socket_path +
                "; start one with 'sudo systemctl start profd', or give its --socket");
  }
  try {
    SendAll(fd.get(), Encode(request));
  } catch (const Error&) {
    // A daemon that turns a client away says why before it hangs up.
  }
  return ReceiveReply(fd.get());
}

RecordingInfo AskAboutRecording(const std::string& socket_path, const Request& request) {
  Reply reply = Ask(socket_path, request).reply;
  if (reply.recordings.empty()) throw Error("profd named no recording; is it of this version?");
  return std::move(reply.recordings.front());
}

std::string FetchSavedProfile(const std::string& socket_path, const std::string& recording) {
  return Ask(socket_path, {.command = Command::kReport, .recording = recording}).saved_profile;
}

}  // namespace profd
