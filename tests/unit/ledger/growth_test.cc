#include <doctest/doctest.h>

#include <random>

#include "common/clock.h"
#include "daemon/model/heap/growth_history.h"
#include "tests/unit/ledger/events.h"

namespace profd::test {
namespace {

TEST_CASE("a birth code gives the time to within a millisecond and 0.4%") {
  for (int64_t ms = 0; ms < int64_t{1} << 38; ms += 1 + ms / 97) {
    const uint16_t code = BirthCode(ms * kMillisecond);
    REQUIRE(code < 1 << 12);
    REQUIRE(std::abs(MillisecondsOf(code) - ms) <= 1 + ms / 250);
  }
}

TEST_CASE("growth and age tell a leak from a cache, whenever the report comes") {
  constexpr StackId kLeak = 1;
  constexpr StackId kCache = 2;
  constexpr int64_t kStep = 10 * kMillisecond;
  for (uint32_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto entries = static_cast<int64_t>(10 + random() % 200);
    const auto steps = static_cast<int64_t>(3 * entries + random() % 20'000);
    Ledger ledger({}, nullptr, nullptr, /*follows_growth=*/true);
    for (int64_t step = 0; step < steps; ++step) {
      const uint64_t slot = 16 * (1 + step % entries);
      Events events{Free(slot), Malloc(slot, 5000, kCache), Malloc(16 * (1000 + step), 30, kLeak)};
      for (HeapEvent& event : events) event.time_ns = step * kStep;
      ledger.Apply(events);
    }
    const LedgerReport report = ledger.Report({steps * kStep / 2, steps * kStep});
    CHECK(report.timeline.older_frees == entries);
    CHECK(report.timeline.late_older_frees == 0);
    REQUIRE(report.retentions.size() == 2);
    CHECK(report.retentions[0].growth == doctest::Approx(3000).epsilon(0.05));
    CHECK(report.retentions[0].mean_age_ns == doctest::Approx(steps * kStep / 2.0).epsilon(0.05));
    CHECK(report.retentions[1].growth == 0);
    CHECK(std::abs(report.retentions[1].mean_age_ns - (entries + 1) * kStep / 2) <=
          kMillisecond + steps * kStep / 250);
  }
}

TEST_CASE(
    "a heap that has been still for half the recording does not grow, nor does an ended one") {
  Ledger ledger({}, nullptr, nullptr, /*follows_growth=*/true);
  ledger.Apply(Events{Malloc(16, 100)});
  CHECK(ledger.Report({kSecond, 2 * kSecond}).retentions.at(0).growth == 0);
  ledger.Close();
  CHECK(!ledger.Report({kSecond, 2 * kSecond}).timeline.is_live);
}

TEST_CASE("a stack that has freed all that it held has shrunk") {
  Ledger ledger({}, nullptr, nullptr, /*follows_growth=*/true);
  Events events{Malloc(16, 100), Free(16)};
  events[1].time_ns = 3 * kSecond / 2;
  ledger.Apply(events);
  CHECK(ledger.Report({kSecond, 2 * kSecond}).retentions.at(0).growth == -100);
}

TEST_CASE("temporary blocks are told apart among thousands of threads") {
  Events events;
  for (int32_t tid = 1; tid <= 3000; ++tid) events.push_back(Malloc(16, 8, 0, tid));
  // Each thread's last block had this address, but only the last thread's is still there.
  events.push_back(Free(16, 3000 - 1024));
  CHECK(Replay(events).stacks[0].temp_objects == 0);
  events.back() = Free(16, 3000);
  CHECK(Replay(events).stacks[0].temp_objects == 1);
}

}  // namespace
}  // namespace profd::test
