#include "daemon/sources/library/channel_reader.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "common/clock.h"
#include "daemon/sources/library/waiting.h"

namespace profd {
namespace {

constexpr size_t kEventsPerBatch = 512;
// Ring space is given back after this many events, so that a woken writer has room for a while. It
// also bounds the writer's pause: an event takes over a microsecond while a large ledger grows.
constexpr size_t kEventsPerRelease = 8 * kEventsPerBatch;
constexpr size_t kMostRenamedThreads = 1 << 16;

}  // namespace

ChannelReader::ChannelReader(channel::Header& region, channel::Layout layout,
                             channel::Settings settings, int64_t start_ns, ChannelSink& sink)
    : mode_(settings.mode),
      estimator_(settings.sample_bytes),
      context_{region, layout, sink, estimator_, mode_ != channel::Mode::kSampled, start_ns},
      batch_(kEventsPerBatch) {}

size_t ChannelReader::Poll() {
  // Whatever an event depends on was published before that event took its stamp. So the events
  // stamped before this moment can be ordered now, without waiting for any writer.
  const uint32_t watermark = context_.region.stamp.load();
  const uint32_t used = std::min(context_.region.lanes_used.load(), context_.layout.lanes());
  while (lanes_.size() < used) lanes_.emplace_back(context_, lanes_.size());
  for (LaneReader& lane : lanes_) lane.Refresh();
  context_.now_ns = Now();

  active_.clear();
  queue_.clear();
  for (LaneReader& lane : lanes_) {
    if (!lane.Seek()) continue;
    active_.push_back(&lane);
    queue_.push_back({static_cast<int32_t>(lane.stamp() - watermark), &lane});
  }
  std::make_heap(queue_.begin(), queue_.end());
  size_t events = 0;
  const auto order_of = [&](const ChannelRename& rename) {
    return static_cast<int32_t>(rename.stamp - watermark);
  };
  const auto pass = [&](const ChannelRename& rename) {
    events += Merge(watermark, std::min(order_of(rename), 0));
    Rename(rename);
  };
  for (const ChannelRename& rename : std::exchange(later_renames_, {})) pass(rename);
  for (const ChannelRename& rename : context_.sink.TakeRenames()) {
    order_of(rename) > 0 ? later_renames_.push_back(rename) : pass(rename);
  }
  events += Merge(watermark, 0);
  Deliver();
  for (LaneReader& lane : lanes_) lane.Release();
  context_.region.heartbeat.store(Heartbeat(), std::memory_order_relaxed);
  return events;
}

void ChannelReader::Rename(const ChannelRename& rename) {
  Deliver();
  for (LaneReader& lane : lanes_) {
    if (lane.tid() == rename.tid) lane.FlushCounts();
  }
  // The key is 0 once the sink has no room for more names. The map then stops growing, but a thread
  // that is in it must still lose its old name.
  if (rename.key != 0 || context_.renamed.size() < kMostRenamedThreads ||
      context_.renamed.contains(rename.tid)) {
    context_.renamed[rename.tid] = rename.key;
  }
}

size_t ChannelReader::Merge(uint32_t watermark, int32_t end) {
  size_t events = 0;
  while (!queue_.empty() && queue_.front().order < end) {
    std::pop_heap(queue_.begin(), queue_.end());
    Next& next = queue_.back();
    LaneReader& lane = *next.lane;
    const int32_t limit = queue_.size() == 1 ? end - 1 : std::min(queue_.front().order, end - 1);
    bool more = true;
    while (more && next.order <= limit) {
      if (lane.Take(batch_[batch_size_]) && ++batch_size_ == kEventsPerBatch) Deliver();
      if (++events % kEventsPerRelease == 0) {
        for (LaneReader* active : active_) active->Release();
        context_.region.heartbeat.store(Heartbeat(), std::memory_order_relaxed);
      }
      more = lane.Seek();
      next.order = static_cast<int32_t>(lane.stamp() - watermark);
    }
    if (more) {
      std::push_heap(queue_.begin(), queue_.end());
    } else {
      queue_.pop_back();
    }
  }
  return events;
}

void ChannelReader::Deliver() {
  if (mode_ == channel::Mode::kSampled) Weigh();
  const std::span events(batch_.data(), std::exchange(batch_size_, 0));
  if (mode_ == channel::Mode::kCount || events.empty()) return;
  // Each lane reads the clock by itself, so times could otherwise run backward between lanes.
  if (lanes_.size() > 1) {
    for (HeapEvent& event : events)
      event.time_ns = latest_ns_ = std::max(latest_ns_, event.time_ns);
  }
  context_.sink.Apply(events);
}

// Makes each sampled block as large as all the blocks that it stands for.
void ChannelReader::Weigh() {
  constexpr double kMaxSize = 0x1p62;
  size_t kept = 0;
  for (HeapEvent event : std::span(batch_.data(), batch_size_)) {
    if (event.kind == HeapEvent::Kind::kAllocate) {
      const double weight = estimator_.Add(context_.KeyOf(event.tid), event.stack, event.size);
      if (event.address == 0) continue;
      event.size =
          static_cast<uint64_t>(std::min(weight * static_cast<double>(event.size), kMaxSize));
    }
    batch_[kept++] = event;
  }
  batch_size_ = kept;
}

void ChannelReader::FlushCounts() {
  const channel::Header& region = context_.region;
  uint64_t sampled_calls = 0;
  uint64_t sampled_bytes = 0;
  for (const channel::LaneHeader& lane : std::span(region.lanes.data(), lanes_.size())) {
    sampled_calls += lane.totals.calls.load();
    sampled_bytes += lane.totals.bytes.load();
  }
  uint64_t calls = region.laneless.calls.load();
  uint64_t bytes = region.laneless.bytes.load();
  if (mode_ == channel::Mode::kSampled) {
    estimator_.Settle(sampled_calls + calls, sampled_bytes + bytes, context_.sink);
    return;
  }
  // These are zero unless the session has switched to sampling.
  estimator_.Settle(sampled_calls, sampled_bytes, context_.sink);
  for (LaneReader& lane : lanes_) lane.FlushCounts();
  calls -= laneless_calls_;
  bytes -= laneless_bytes_;
  laneless_calls_ += calls;
  laneless_bytes_ += bytes;
  if (calls == 0 && bytes == 0) return;
  context_.sink.Count(0, Tally::kLostStack, static_cast<int64_t>(calls),
                      static_cast<int64_t>(bytes));
}

ChannelLosses ChannelReader::losses() const {
  const channel::Header& region = context_.region;
  ChannelLosses losses{.events = region.lost_events.load(),
                       .children = region.lost_children.load(),
                       .corrupt = context_.corrupt};
  std::string name(region.uncounted_function.begin(), region.uncounted_function.end());
  name.erase(
      std::ranges::find_if(name, [](unsigned char c) { return !std::isalnum(c) && c != '_'; }),
      name.end());
  if (region.uncounted.load()) losses.uncounted = name;
  return losses;
}

}  // namespace profd
