#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace profd {

// Takes a file piece by piece, so that a large one is never held whole.
using ByteSink = std::function<void(std::string_view)>;

// Gives a whole file to the sink.
using ByteWriter = std::function<void(const ByteSink&)>;

// A good size for the pieces: it makes few system calls, and stays in the processor's cache.
inline constexpr size_t kPieceBytes = size_t{256} * 1024;

inline std::string CollectBytes(const ByteWriter& write) {
  std::string bytes;
  write([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace profd
