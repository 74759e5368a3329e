#include "daemon/sources/library/sample_estimator.h"

#include <algorithm>
#include <cmath>

#include "preload/channel.h"

namespace profd {

// Divides the unsampled part of a total among the stacks, in whole numbers that add up to it.
class SampleEstimator::Divider {
 public:
  Divider(uint64_t total, const Share& all)
      : rest_(std::min(total - std::min(total, all.seen), uint64_t{1} << 62)),
        unseen_(all.unseen) {}

  // Both return the change from the value that the sink was last given.
  int64_t Give(Share& share) {
    passed_ += share.unseen;
    const double part = unseen_ > 0 ? std::min(passed_ / unseen_, 1.0) : 0;
    const auto exact = static_cast<uint64_t>(std::round(part * static_cast<double>(rest_)));
    const uint64_t so_far = std::min(exact, rest_);
    const uint64_t given_before = std::exchange(given_, so_far);
    return Tell(share, share.seen + so_far - given_before);
  }
  int64_t GiveRemainder(Share& share) const { return Tell(share, rest_ - given_); }

 private:
  static int64_t Tell(Share& share, uint64_t value) {
    return static_cast<int64_t>(value - std::exchange(share.told, value));
  }

  uint64_t rest_;
  double unseen_;
  double passed_ = 0;
  uint64_t given_ = 0;
};

double SampleEstimator::Add(int32_t tid, StackId stack, uint64_t size) {
  const auto span = static_cast<double>(std::max(channel::SampledSize(size), size));
  const double weight = -1 / std::expm1(-span / static_cast<double>(sample_bytes_));
  constexpr size_t kMaxSharesByThread = size_t{1} << 20;
  if (shares_.size() >= kMaxSharesByThread) tid = 0;
  for (Shares* shares : {&shares_[{tid, stack}], &all_}) {
    shares->calls.seen += 1;
    shares->bytes.seen += size;
    shares->calls.unseen += weight - 1;
    shares->bytes.unseen += (weight - 1) * static_cast<double>(size);
  }
  return weight;
}

void SampleEstimator::Settle(uint64_t calls, uint64_t bytes, ChannelSink& sink) {
  Divider call_divider(calls, all_.calls);
  Divider byte_divider(bytes, all_.bytes);
  for (auto& [key, shares] : shares_) {
    sink.Count(key.first, key.second, call_divider.Give(shares.calls),
               byte_divider.Give(shares.bytes));
  }
  const int64_t other_calls = call_divider.GiveRemainder(all_.calls);
  const int64_t other_bytes = byte_divider.GiveRemainder(all_.bytes);
  if (other_calls != 0 || other_bytes != 0) {
    sink.Count(0, sink.Intern({.complete = true}), other_calls, other_bytes);
  }
}

}  // namespace profd
