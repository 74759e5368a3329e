// usage: ledger_events churn|grow LIVE_BLOCKS STACKS
// Feeds a ledger alone, and prints its CPU nanoseconds per event.

#include <cstdio>
#include <random>
#include <string>

#include "common/clock.h"
#include "daemon/model/heap/ledger.h"

namespace {

class Feeder {
 public:
  void Add(profd::HeapEvent::Kind kind, uint64_t block, uint64_t stack) {
    constexpr int64_t kEventGap = 60;
    batch_.push_back({.address = 0x5555'0000'0000 + block * 48,
                      .size = 16 + stack % 200,
                      .time_ns = ++events_ * kEventGap,
                      .stack = static_cast<profd::StackId>(stack),
                      .kind = kind});
    if (batch_.size() < 4096) return;
    const int64_t start = profd::Now(CLOCK_THREAD_CPUTIME_ID);
    ledger_.Apply(batch_);
    spent_ += profd::Now(CLOCK_THREAD_CPUTIME_ID) - start;
    batch_.clear();
  }

  double Cost() const { return static_cast<double>(spent_) / static_cast<double>(events_); }

 private:
  profd::Ledger ledger_{{}, nullptr};
  std::vector<profd::HeapEvent> batch_;
  int64_t events_ = 0;
  int64_t spent_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  using Kind = profd::HeapEvent::Kind;
  if (argc != 4) return 2;
  const bool churn = std::string(argv[1]) == "churn";
  const uint64_t live = std::stoull(argv[2]);
  const uint64_t stacks = std::stoull(argv[3]);
  std::mt19937_64 random(live);
  Feeder feeder;
  for (uint64_t block = 0; block < live; ++block) {
    feeder.Add(Kind::kAllocate, block, random() % stacks);
    if (block % 16 != 0) continue;
    // A free on the way up makes a new peak snapshot every so often.
    feeder.Add(Kind::kFree, block, 0);
    feeder.Add(Kind::kAllocate, block, random() % stacks);
  }
  for (int i = 0; churn && i < 5'000'000; ++i) {
    const uint64_t block = random() % live;
    feeder.Add(Kind::kFree, block, 0);
    feeder.Add(Kind::kAllocate, block, random() % stacks);
  }
  printf("%f\n", feeder.Cost());
}
