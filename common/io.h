#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace profd {

// The whole of a file, or nothing (with errno set) if it cannot be read. Works on /proc too.
std::optional<std::string> TryReadFile(const std::string& path);

// Writes every byte or throws. A closed socket gives an error, not SIGPIPE.
void SendAll(int socket, std::string_view bytes);

// Fills the buffer. False if the stream ended first; throws on an error.
bool ReadExactly(int fd, void* buffer, size_t size);

}  // namespace profd
