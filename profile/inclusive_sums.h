#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace profd {

// Charges the values of stacks to accounts, such as functions, that their frames have opened. Only
// the outermost frame with a given key opens one, so a recursive stack counts once.
//
// An account gains what the running total grows by while it is open, so a frame costs nothing for
// as long as it stays on the stack.
class InclusiveSums {
 public:
  // Each stack has `width` values.
  explicit InclusiveSums(size_t width = 1) : width_(width), totals_(width) {}

  // Keys and accounts must be below the counts that were last given here.
  void Reserve(size_t keys, size_t accounts) {
    if (keys > is_open_.size()) is_open_.resize(keys);
    if (accounts * width_ > sums_.size()) sums_.resize(accounts * width_);
  }

  // Leaves the frames at `depth` and deeper.
  void LeaveFrom(size_t depth) {
    size_t count = open_count_;
    for (; count > 0 && open_[count - 1].depth >= depth; --count) {
      const Open& frame = open_[count - 1];
      is_open_[frame.key] = 0;
      int64_t* const sums = &sums_[frame.account * width_];
      sums[0] += totals_[0] - frame.first_total;
      if (width_ == 1) continue;
      for (size_t i = 1; i < width_; ++i) sums[i] += totals_[i];
    }
    open_count_ = count;
  }

  [[gnu::always_inline]] void Enter(size_t depth, uint32_t key, uint32_t account) {
    if (is_open_[key] != 0) return;
    is_open_[key] = 1;
    if (open_count_ == open_.size()) open_.resize(2 * open_count_ + 1);
    open_[open_count_++] = {static_cast<uint32_t>(depth), key, account, totals_[0]};
    // The first column waits for the frame's end, by when its sum has reached the cache.
    int64_t* const sums = &sums_[account * width_];
    __builtin_prefetch(sums);
    if (width_ == 1) return;
    for (size_t i = 1; i < width_; ++i) sums[i] -= totals_[i];
  }

  // Charges the present stack.
  void Add(int64_t value, size_t column = 0) { totals_[column] += value; }

  // The `width` sums of each account, end to end.
  std::vector<int64_t> Finish() {
    LeaveFrom(0);
    return std::move(sums_);
  }

 private:
  struct Open {
    uint32_t depth;
    uint32_t key;
    uint32_t account;
    int64_t first_total;
  };

  size_t width_;
  std::vector<int64_t> totals_;
  std::vector<int64_t> sums_;
  std::vector<uint16_t> is_open_;  // By key. A store to a byte would make the compiler reload all.
  std::vector<Open> open_;         // The first `open_count_` are in use.
  size_t open_count_ = 0;
};

}  // namespace profd
