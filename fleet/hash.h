#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace profd {

// The result is the same on every host and in every release, because it is stored as an ID.
inline uint64_t StableHash(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace profd
