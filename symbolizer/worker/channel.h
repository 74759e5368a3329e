#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "common/error.h"
#include "common/unique_fd.h"

namespace profd {

// The other end has closed the channel or violated the protocol. The channel cannot be used again.
class ChannelError : public Error {
 public:
  using Error::Error;
};

class ChannelTimeout : public ChannelError {
 public:
  using ChannelError::ChannelError;
};

// Messages over a Unix stream socket, each perhaps with a descriptor. Deadlines are times of Now().
class Channel {
 public:
  static constexpr int64_t kNoDeadline = std::numeric_limits<int64_t>::max();

  // `while_waiting` is called ten times a second during a wait, and may throw to end it.
  explicit Channel(UniqueFd socket, std::function<void()> while_waiting = {})
      : socket_(std::move(socket)), while_waiting_(std::move(while_waiting)) {}

  void Send(std::string_view message, int64_t deadline, int attached_fd = -1);
  // A descriptor is accepted only if `attached` is given.
  std::string Receive(int64_t deadline, UniqueFd* attached = nullptr);

 private:
  void Wait(short event, int64_t deadline);
  void Write(std::string_view bytes, int64_t deadline, int attached_fd);
  void Read(char* buffer, size_t size, int64_t deadline, UniqueFd* attached);

  UniqueFd socket_;
  std::function<void()> while_waiting_;
};

}  // namespace profd
