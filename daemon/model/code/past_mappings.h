#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "daemon/model/code/mapping.h"

namespace profd {

// Mappings that have ended, kept for stacks that have not been handled yet. A plugin that is
// reloaded at the same address adds only a timestamp. The oldest are forgotten, which bounds the
// size.
class PastMappings {
 public:
  static constexpr size_t kMaxDistinct = 1024;
  static constexpr size_t kMaxTimes = size_t{1} << 17;

  void Add(Mapping mapping);

  // Searches `recent` as well. Of the mappings that hold the address, the answer is the last to
  // begin by `time`, or else the first. There is none if a forgotten one may be the right answer.
  std::optional<Placement> Place(std::span<const Mapping> recent, uint64_t address,
                                 int64_t time) const;
  // Each distinct mapping that had begun by `time`, as it last was by then.
  std::vector<Mapping> Until(int64_t time) const;

 private:
  struct Entry {
    Mapping mapping;
    std::deque<int64_t> times;  // When it began, in order.
  };

  void ForgetOldestTime();
  void NoteForgotten(const Mapping& mapping, int64_t since);

  std::vector<Entry> entries_;
  size_t time_count_ = 0;
  // All the forgotten mappings lay within these addresses, and began by this time.
  uint64_t forgotten_start_ = UINT64_MAX;
  uint64_t forgotten_end_ = 0;
  int64_t forgotten_until_ = INT64_MIN;
};

}  // namespace profd
