#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace profd {

// The same on every host and in every release, as stored IDs must be.
inline uint64_t StableHash(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace profd
