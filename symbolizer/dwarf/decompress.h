#pragma once

// Decompresses the sections of untrusted files. Each function throws an Error that names the form.

#include <cstdint>
#include <span>
#include <vector>

namespace profd {

using Bytes = std::span<const uint8_t>;

// A section with SHF_COMPRESSED, by zlib or zstd. The result has at most `limit` bytes.
std::vector<uint8_t> DecompressElfSection(Bytes section, uint64_t limit);
// One of the older .zdebug_* sections.
std::vector<uint8_t> DecompressGnuSection(Bytes section, uint64_t limit);
std::vector<uint8_t> DecompressXz(Bytes stream, uint64_t limit);

}  // namespace profd
