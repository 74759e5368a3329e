#include "daemon/recording/event_backlog.h"

#include <doctest/doctest.h>

#include <deque>
#include <map>
#include <random>

namespace profd::test {
namespace {

// A budget that refuses everything, which leaves a backlog only its guaranteed share.
struct SpentBacklog {
  SpentBacklog() { hoard.Set(uint64_t{1} << 30); }

  template <typename Event>
  void Add(EventBatch& batch, event_type type, Event event) {
    event.header.type = type;
    backlog.Add(batch, event.header, sizeof(event));
  }

  MemoryBudget budget{uint64_t{64} << 20};
  std::shared_ptr<RecordingBudget> share = budget.OpenRecording(0);
  MemoryCharge hoard{share, MemoryAccount::kQueuedEvents};
  DroppedEvents dropped;
  EventBacklog backlog{share, dropped};
};

TEST_CASE_FIXTURE(SpentBacklog, "a full backlog gives up pages, then heap events, then stacks") {
  EventBatch batch;
  while (dropped.stack_pages == 0) Add(batch, EVENT_STACK_PAGE, stack_page_event{});
  const size_t with_pages = backlog.bytes();
  while (dropped.heap_events == 0) Add(batch, EVENT_FREE, heap_event{});
  const size_t with_heap_events = backlog.bytes();
  while (dropped.stacks == 0) Add(batch, EVENT_STACK, stack_event{});
  const size_t with_stacks = backlog.bytes();
  CHECK(with_heap_events > with_pages * 5 / 4);
  CHECK(with_stacks > with_heap_events * 5 / 4);
  CHECK(with_stacks < size_t{1} << 20);

  for (int i = 0; i < 100; ++i) Add(batch, EVENT_EXIT, process_event{});
  int exits = 0;
  batch.Visit({.event = [&](const event_header& event) { exits += event.type == EVENT_EXIT; }});
  CHECK(exits == 100);
  backlog.Release(batch);
  CHECK(backlog.bytes() == 0);
}

TEST_CASE("a backlog loses no count, and never gives one to another copy of a stack") {
  constexpr uint64_t kReusedId = STACK_COPIED | 7;
  for (unsigned seed = 1; seed <= 5; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    SpentBacklog rig;
    std::deque<EventBatch> batches(1);
    uint64_t sent = 0;
    uint64_t received = 0;
    uint64_t misplaced = 0;
    uint64_t placed = 0;
    uint32_t latest_copy = 0;  // Copies are numbered by their era, and counts by their thread.
    const auto receive = [&](const count_key& key, const count_value& value) {
      received += value.amount.weight;
      if (key.stack == kReusedId && latest_copy != 0)
        ++(key.tid == latest_copy ? placed : misplaced);
    };
    const auto handle_oldest = [&] {
      batches.front().Visit({.event =
                                 [&](const event_header& event) {
                                   if (event.type == EVENT_STACK)
                                     latest_copy = EventAs<stack_event>(event).era;
                                   if (event.type != EVENT_COUNT) return;
                                   receive(EventAs<count_event>(event).key,
                                           EventAs<count_event>(event).value);
                                 },
                             .gap = [&] { latest_copy = 0; },
                             .count = receive});
      rig.backlog.Release(batches.front());
      batches.pop_front();
    };
    for (uint32_t copy = 1; copy <= 3000; ++copy) {
      const amount gain{1, 1 + random() % 100};
      sent += gain.weight;
      rig.Add(batches.back(), EVENT_STACK, stack_event{.era = copy, .end = STACK_END_COPIED});
      rig.Add(batches.back(), EVENT_COUNT,
              count_event{.key = {.stack = kReusedId, .tid = copy}, .value = {gain}});
      if (random() % 20 == 0) batches.emplace_back();
      if (random() % 40 == 0 && batches.size() > 1) handle_oldest();
    }
    while (!batches.empty()) handle_oldest();
    CHECK(rig.dropped.stacks > 100);
    CHECK(received == sent);
    CHECK(placed > 100);
    CHECK(misplaced == 0);
    CHECK(rig.backlog.bytes() == 0);
  }
}

}  // namespace
}  // namespace profd::test
