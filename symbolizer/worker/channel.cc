#include "symbolizer/worker/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/clock.h"

namespace profd {
namespace {

constexpr uint64_t kMaxMessageBytes = uint64_t{512} << 20;

// One buffer of data, with room for one descriptor.
struct SocketMessage {
  SocketMessage(const char* bytes, size_t size, bool with_descriptor)
      : data{const_cast<char*>(bytes), size} {
    if (!with_descriptor) return;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  SocketMessage(const SocketMessage&) = delete;

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
};

// False if the call is worth trying again.
bool Transferred(ssize_t count) {
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (count <= 0) throw ChannelError("crashed");
  return true;
}

}  // namespace

void Channel::Send(std::string_view message, int64_t deadline, int attached_fd) {
  const uint64_t size = message.size();
  Write({reinterpret_cast<const char*>(&size), sizeof size}, deadline, attached_fd);
  Write(message, deadline, -1);
}

std::string Channel::Receive(int64_t deadline, UniqueFd* attached) {
  uint64_t size = 0;
  Read(reinterpret_cast<char*>(&size), sizeof size, deadline, attached);
  if (size > kMaxMessageBytes) throw ChannelError("sent too large an answer");
  std::string message(size, '\0');
  Read(message.data(), size, deadline, nullptr);
  return message;
}

void Channel::Wait(short event, int64_t deadline) {
  constexpr int64_t kCheckInterval = 100 * kMillisecond;
  const int64_t left = std::min(deadline - Now(), while_waiting_ ? kCheckInterval : kNoDeadline);
  if (left <= 0) throw ChannelTimeout("took too long");
  const timespec timeout{.tv_sec = left / kSecond, .tv_nsec = left % kSecond};
  pollfd wanted{.fd = socket_.get(), .events = event};
  if (ppoll(&wanted, 1, &timeout, nullptr) == 0 && while_waiting_) while_waiting_();
}

void Channel::Write(std::string_view bytes, int64_t deadline, int attached_fd) {
  while (!bytes.empty()) {
    SocketMessage message(bytes.data(), bytes.size(), attached_fd >= 0);
    if (cmsghdr* control = CMSG_FIRSTHDR(&message.header)) {
      control->cmsg_len = CMSG_LEN(sizeof attached_fd);
      control->cmsg_level = SOL_SOCKET;
      control->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(control), &attached_fd, sizeof attached_fd);
    }
    Wait(POLLOUT, deadline);
    const ssize_t count = sendmsg(socket_.get(), &message.header, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (!Transferred(count)) continue;
    bytes.remove_prefix(count);
    attached_fd = -1;
  }
}

void Channel::Read(char* buffer, size_t size, int64_t deadline, UniqueFd* attached) {
  for (size_t done = 0; done < size;) {
    SocketMessage message(buffer + done, size - done, attached != nullptr);
    Wait(POLLIN, deadline);
    const ssize_t count = recvmsg(socket_.get(), &message.header, MSG_DONTWAIT);
    if (!Transferred(count)) continue;
    done += count;
    const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
    if (attached && control && control->cmsg_type == SCM_RIGHTS) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(control), sizeof fd);
      attached->Reset(fd);
    }
  }
}

}  // namespace profd
