#pragma once

// Bounds on the profiles that are read from files.

#include <cstddef>
#include <cstdint>

#include "profile/profile.h"

namespace profd {

inline constexpr size_t kMaxFileBytes = size_t{1} << 30;  // Before and after decompression.
inline constexpr size_t kMaxMemoryBytes = size_t{4} << 30;
inline constexpr size_t kMaxStackDepth = 100'000;
// The estimated memory for one node of the tree, including the copy that a transform makes.
inline constexpr size_t kBytesPerNode = 2 * sizeof(Node);
inline constexpr size_t kMaxMetrics = 100;
// Leaves room for the sums and differences of two profiles.
inline constexpr int64_t kMaxTotal = int64_t{1} << 61;

// Limits the memory that reading a file may use. A small file can expand hugely by referring to one
// long string many times.
class ReadingBudget {
 public:
  // Throws an Error past kMaxMemoryBytes.
  void Spend(size_t bytes);

 private:
  size_t spent_ = 0;
};

// Adds the value's magnitude to `sum`, and throws an Error past kMaxTotal.
void AddMagnitude(int64_t value, int64_t& sum);

// Throws an Error if the two cannot be added or compared.
void CheckSameUnit(const Metric& first, const Metric& second);

}  // namespace profd
