#include "daemon/model/heap/growth_history.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/clock.h"

namespace profd {
namespace {

// A birth code is a floating-point number of milliseconds, with this many bits after the leading
// one.
constexpr int kBirthPrecision = 7;
constexpr int64_t kLatestBirthMs = (int64_t{1} << 38) - 1;

// Each checkpoint comes a sixth later than the one before, so one is within 8% of any half time.
constexpr int64_t kCheckpointSpacing = 6;
constexpr int64_t kLeastCheckpointGap = 20 * kMillisecond;

}  // namespace

uint16_t BirthCode(int64_t time_ns) {
  const auto ms =
      static_cast<uint64_t>(std::clamp<int64_t>(time_ns / kMillisecond, 0, kLatestBirthMs));
  const int shift = std::max(0, static_cast<int>(std::bit_width(ms)) - kBirthPrecision - 1);
  return static_cast<uint16_t>((shift << kBirthPrecision) + (ms >> shift));
}

int64_t MillisecondsOf(uint16_t birth_code) {
  const int shift = std::max(0, (birth_code >> kBirthPrecision) - 1);
  return (int64_t{birth_code - (shift << kBirthPrecision)} << shift) + (int64_t{1} << shift) / 2;
}

void GrowthHistory::AddBlock(StackId stack, uint16_t born) {
  if (stack >= birth_sums_ms_.size()) {
    charge_.Add((stack + 1 - birth_sums_ms_.size()) * sizeof(uint64_t));
    birth_sums_ms_.resize(stack + 1);
  }
  birth_sums_ms_[stack] += MillisecondsOf(born);
}

void GrowthHistory::RemoveBlock(StackId stack, uint16_t born) {
  birth_sums_ms_[stack] -= MillisecondsOf(born);
}

GrowthHistory::Checkpoint GrowthHistory::Present(int64_t until_ns) const {
  Checkpoint present{time_ns_, until_ns, older_frees_};
  for (StackId stack = 0; stack < accounts_.size(); ++stack) {
    if (const uint64_t bytes = accounts_.InUse(stack).inuse_space)
      present.holdings.push_back({stack, bytes});
  }
  return present;
}

void GrowthHistory::Advance(int64_t time_ns) {
  if (time_ns >= next_checkpoint_ns_) {
    charge_.Add(checkpoints_.emplace_back(Present(time_ns)).holdings.size() * sizeof(StackHolding));
    next_checkpoint_ns_ =
        time_ns +
        std::min(std::max(time_ns / kCheckpointSpacing, kLeastCheckpointGap), INT64_MAX - time_ns);
    for (; checkpoints_.size() > 1 && checkpoints_[1].from_ns <= time_ns / 2;
         checkpoints_.pop_front()) {
      charge_.Remove(checkpoints_.front().holdings.size() * sizeof(StackHolding));
    }
  }
  time_ns_ = time_ns;
  birth_code_ = BirthCode(time_ns);
}

void GrowthHistory::Describe(ReportTimes times, bool is_live, LedgerReport& report) const {
  Timeline& timeline = report.timeline;
  timeline.older_frees = older_frees_;
  timeline.is_live = is_live;
  if (!is_live) return;
  const auto moment_of = [&](const Checkpoint& checkpoint) {
    return std::clamp(times.half_ns, checkpoint.from_ns, checkpoint.until_ns);
  };
  const Checkpoint present = Present(INT64_MAX);
  const Checkpoint* half = &present;
  for (const Checkpoint& other : checkpoints_) {
    const bool is_nearer =
        std::abs(moment_of(other) - times.half_ns) < std::abs(moment_of(*half) - times.half_ns);
    if (is_nearer) half = &other;
  }
  timeline.late_older_frees = older_frees_ - half->older_frees;
  const double seconds =
      static_cast<double>(std::max(times.end_ns - moment_of(*half), kMillisecond)) / kSecond;
  for (StackId stack = 0; stack < accounts_.size(); ++stack) {
    const StackHeap& heap = accounts_.InUse(stack);
    const auto held = std::ranges::lower_bound(half->holdings, stack, {}, &StackHolding::stack);
    const uint64_t before = held != half->holdings.end() && held->stack == stack ? held->bytes : 0;
    // A stack that has freed all still counts, since a view may sum it with others.
    if (heap.inuse_objects == 0 && before == 0) continue;
    const auto mean_birth_ms =
        static_cast<int64_t>(birth_sums_ms_[stack] / std::max<uint64_t>(1, heap.inuse_objects));
    const double growth =
        (static_cast<double>(heap.inuse_space) - static_cast<double>(before)) / seconds;
    report.retentions.push_back(
        {stack, std::llround(std::clamp(growth, -1e15, 1e15)),
         std::max<int64_t>(0, times.end_ns - mean_birth_ms * kMillisecond)});
  }
}

}  // namespace profd
