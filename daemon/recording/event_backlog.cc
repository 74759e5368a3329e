#include "daemon/recording/event_backlog.h"

#include <bit>
#include <cstring>
#include <utility>

namespace profd {
namespace {

constexpr size_t kNoLimit = SIZE_MAX;
constexpr size_t kBytesPerCount = 2 * sizeof(count_event);

size_t LimitFor(const event_header& event) {
  switch (event.type) {
    case EVENT_STACK_PAGE:
      return EventBacklog::kMaxBytesForPages;
    case EVENT_STACK:
    case EVENT_SCRIPT_STACK:
    case EVENT_SCRIPT_PART:
    case EVENT_COUNT:
    case EVENT_THREAD_STATE:
    case EVENT_RELEASE:
    case EVENT_FORK:
    case EVENT_THREAD_EXIT:
    case EVENT_UNMAP:
      return EventBacklog::kMaxBytes;
    case EVENT_ADOPT:
    case EVENT_EXEC:
    case EVENT_EXIT:
      return kNoLimit;
    default:
      return EventBacklog::kMaxBytesForHeapEvents;
  }
}

}  // namespace

void EventBatch::Visit(const Visitor& visitor) const {
  for (size_t at = 0; at < words_.size(); at += 1 + words_[at]) {
    if (words_[at] == 0) {
      visitor.gap();
    } else {
      visitor.event(*reinterpret_cast<const event_header*>(&words_[at + 1]));
    }
  }
  for (const auto& [key, sum] : counts_) visitor.count(std::bit_cast<count_key>(key), {sum});
}

void EventBacklog::Add(EventBatch& batch, const event_header& event, size_t bytes) {
  const size_t words = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
  if (!Admit(batch, (1 + words) * sizeof(uint64_t), LimitFor(event))) return Drop(batch, event);
  const size_t at = batch.words_.size();
  batch.words_.resize(at + 1 + words);
  batch.words_[at] = words;
  std::memcpy(&batch.words_[at + 1], &event, bytes);
  batch.ends_in_gap_ = false;
}

void EventBacklog::AddCount(EventBatch& batch, count_key key, const amount& gain) {
  using KeyWords = EventBatch::KeyWords;
  key.generation = 0;
  if (!batch.counts_.contains(std::bit_cast<KeyWords>(key)) &&
      !Admit(batch, kBytesPerCount, kMaxBytes)) {
    key.stack = STACK_LOST;
  }
  amount& sum = batch.counts_[std::bit_cast<KeyWords>(key)];
  sum.count += gain.count;
  sum.weight += gain.weight;
}

bool EventBacklog::Admit(EventBatch& batch, size_t bytes, size_t limit) {
  // Under a spent budget the same order holds, at a small fraction of the size.
  constexpr size_t kGuaranteedShare = 256;
  const size_t total = charge_.bytes() + bytes;
  if (total <= limit / kGuaranteedShare) {
    charge_.Set(total);
  } else if (total > limit || !charge_.TrySet(total)) {
    return false;
  }
  batch.charged_ += bytes;
  return true;
}

void EventBacklog::Drop(EventBatch& batch, const event_header& event) {
  if (event.type == EVENT_STACK_PAGE) {
    ++dropped_.stack_pages;
  } else if (event.type == EVENT_STACK) {
    ++dropped_.stacks;
    const bool is_copy = EventAs<stack_event>(event).end == STACK_END_COPIED;
    if (is_copy && !std::exchange(batch.ends_in_gap_, true)) batch.words_.push_back(0);
  } else if (event.type == EVENT_COUNT) {
    count_key key = EventAs<count_event>(event).key;
    // A copied stack's ID means something only at its place among the events.
    if ((key.stack & STACK_COPIED) != 0) key.stack = STACK_LOST;
    AddCount(batch, key, EventAs<count_event>(event).value.amount);
  } else if (event.type == EVENT_THREAD_STATE || event.type == EVENT_RELEASE) {
    ++dropped_.thread_events;
  } else if (event.type < EVENT_ADOPT) {
    ++dropped_.heap_events;
  }
}

}  // namespace profd
