#pragma once

// Symbol lookup in a loaded object, for the library in its own process and the daemon in another.

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace profd {

// glibc relocates the addresses in a dynamic section, and musl does not.
inline uint64_t DynamicAddress(const Elf64_Dyn& entry, uint64_t bias) {
  return entry.d_un.d_ptr < bias ? bias + entry.d_un.d_ptr : entry.d_un.d_ptr;
}

// The index of the first symbol with the hash of `name` that `matches`, or 0. `word_at` reads the
// hash table as 32-bit words.
template <typename WordAt, typename Matches>
uint32_t FindInGnuHash(std::string_view name, WordAt word_at, Matches matches) {
  constexpr uint32_t kLongestChain = 1024;
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);

  const uint32_t bucket_count = word_at(0);
  const uint32_t first_hashed = word_at(1);
  const size_t buckets = 4 + 2 * size_t{word_at(2)};
  if (bucket_count == 0) return 0;
  const uint32_t first = word_at(buckets + hash % bucket_count);
  if (first == 0 || first < first_hashed) return 0;
  for (uint32_t index = first; index - first < kLongestChain; ++index) {
    const uint32_t link = word_at(buckets + bucket_count + (index - first_hashed));
    if ((link | 1) == (hash | 1) && matches(index)) return index;
    if ((link & 1) != 0) break;
  }
  return 0;
}

// How many symbols there are. The last is the one that ends the last chain.
template <typename WordAt>
uint32_t CountInGnuHash(WordAt word_at) {
  const uint32_t bucket_count = word_at(0);
  const uint32_t first_hashed = word_at(1);
  const size_t buckets = 4 + 2 * size_t{word_at(2)};
  uint32_t last = 0;
  for (size_t i = 0; i < bucket_count; ++i) last = std::max(last, word_at(buckets + i));
  if (last == 0 || last < first_hashed) return first_hashed;
  while ((word_at(buckets + bucket_count + (last - first_hashed)) & 1) == 0) ++last;
  return last + 1;
}

}  // namespace profd
