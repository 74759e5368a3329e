#include "common/io.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>

#include "common/error.h"
#include "common/unique_fd.h"

namespace profd {

std::optional<std::string> TryReadFile(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return std::nullopt;
  std::string contents;
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd.get(), buffer.data(), buffer.size()));
    if (count < 0) return std::nullopt;
    if (count == 0) return contents;
    contents.append(buffer.data(), count);
  }
}

void SendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count < 0) ThrowErrno("cannot write to the socket");
    bytes.remove_prefix(count);
  }
}

bool ReadExactly(int fd, void* buffer, size_t size) {
  auto* next = static_cast<char*>(buffer);
  while (size > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, next, size));
    if (count < 0) ThrowErrno("cannot read");
    if (count == 0) return false;
    next += count;
    size -= count;
  }
  return true;
}

}  // namespace profd
