#include <doctest/doctest.h>
#include <execinfo.h>
#include <sys/mman.h>

#include <cmath>
#include <map>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/sources/library/channel_reader.h"
#include "daemon/sources/library/region.h"
#include "preload/lane.h"
#include "preload/libc.h"
#include "preload/ring_writer.h"
#include "preload/sampling.h"

namespace profd {
namespace {

using channel::FirstWord;
using channel::Record;

struct CollectingSink : ChannelSink {
  void NoteThread(int32_t /*tid*/) override {}
  StackId Intern(const RawStack& stack) override {
    frames[++stacks].assign(stack.user.begin(), stack.user.end());
    return stacks;
  }
  void Count(int32_t /*tid*/, StackId stack, int64_t more_calls, int64_t more_bytes) override {
    calls[stack] += more_calls;
    bytes[stack] += more_bytes;
  }
  void Apply(std::span<const HeapEvent> batch) override {
    events.insert(events.end(), batch.begin(), batch.end());
  }

  StackId stacks = 0;
  std::map<StackId, std::vector<uint64_t>> frames;
  std::map<StackId, uint64_t> calls;
  std::map<StackId, uint64_t> bytes;
  std::vector<HeapEvent> events;
};

constexpr channel::Layout kRoomy = channel::Layout::Halved(0);

MappedRegion NewRegion(channel::Layout layout = kRoomy, int file = -1) {
  const int flags = MAP_SHARED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0);
  return MappedRegion(static_cast<channel::Header*>(
                          mmap(nullptr, layout.bytes(), PROT_READ | PROT_WRITE, flags, file, 0)),
                      {layout});
}

TEST_CASE("events from many lanes arrive in the order in which they depend on each other") {
  constexpr uint64_t kEvents = 200000;
  preload::FindLibc(_r_debug.r_map);
  const MappedRegion region = NewRegion();
  const channel::Settings settings{.mode = channel::Mode::kExact};
  const Ownership ownership(*region, settings);
  region->stamp = -1000;
  CollectingSink sink;
  ChannelReader reader(*region, kRoomy, settings, 0, sink);
  std::mutex turn;
  uint64_t next = 0;
  std::vector<std::jthread> writers;
  for (const uint32_t lane : {0, 20, 70, 171}) {
    writers.emplace_back([&, lane] {
      preload::RingWriter ring{};
      ring.Open(region.get(), kRoomy, lane);
      for (uint64_t i = 0; i < kEvents / 4 && ring.Reserve(2); ++i) {
        const std::lock_guard lock(turn);
        ring.Put(FirstWord(Record::kFree, 0, ring.TakeStamp()));
        ring.Put(next++);
        ring.Publish();
      }
    });
  }
  while (sink.events.size() < kEvents && !reader.losses().corrupt) reader.Poll();
  CHECK(sink.events.size() == kEvents);
  CHECK(std::ranges::is_sorted(sink.events, {}, &HeapEvent::address));
}

// There was none for arm64, where the rings lie elsewhere.
#ifdef __x86_64__
TEST_CASE("the records of the released library are still read") {
  const MappedRegion region = NewRegion();
  // A thread, two whole stacks, an allocation from each, and a free.
  const std::vector<uint64_t> words = {0x8,   77,                                     //
                                       0x10b, 0x100000003, 0xa1,  0xb1,        0xc1,  //
                                       0x20b, 0x100000002, 0xa2,  0xc1,               //
                                       0x101, 0x5000,      24,    0x100000201, 0x6000,
                                       40,    0x200000003, 0x5000};
  std::ranges::copy(words, channel::At<uint64_t>(region.get(), 2691072));
  region->lanes[0].head = words.size();
  region->lanes_used = 1;
  region->stamp = 3;
  CollectingSink sink;
  ChannelReader reader(*region, kRoomy, {.mode = channel::Mode::kExact}, 0, sink);
  REQUIRE(reader.Poll() == 3);
  reader.FlushCounts();
  CHECK_FALSE(reader.losses().corrupt);
  CHECK(sink.frames[sink.events[0].stack] == std::vector<uint64_t>{0xa1, 0xb1, 0xc1});
  CHECK(sink.frames[sink.events[1].stack] == std::vector<uint64_t>{0xa2, 0xc1});
  CHECK(sink.bytes[sink.events[1].stack] == 40);
  CHECK(sink.events[2].kind == HeapEvent::Kind::kFree);
  CHECK(sink.events[2].tid == 77);
}
#endif

// Allocates at the ends of random chains of calls, and notes the stacks as the C library sees them.
class RandomCalls {
 public:
  explicit RandomCalls(preload::Lane& lane) : lane_(lane) {}

  template <int kVariant>
  [[gnu::noinline]] void Call(int depth) {
    // Outer calls change seldom, as in a real program.
    if (depth == 0) {
      Allocate();
    } else if ((stacks.size() >> depth ^ (depth < 4 ? random_() : 0)) % 2 == 0) {
      Call<0>(depth - 1);
    } else {
      Call<1>(depth - 1);
    }
    asm volatile("" : : "i"(kVariant));
  }

  std::vector<std::vector<uint64_t>> stacks;

 private:
  [[gnu::noinline]] void Allocate() {
    const auto start = preload::FrameRecord::Here();
    const uint32_t site = lane_.SiteOf(start, stack_, /*is_sample=*/false);
    REQUIRE(lane_.Reserve(3));
    lane_.ring().Put(FirstWord(Record::kAllocate, site, lane_.ring().TakeStamp()));
    lane_.ring().Put(16 * (stacks.size() + 1));
    lane_.ring().Put(8);
    lane_.ring().Publish();

    std::array<void*, 128> returns{};
    const auto all = std::span(returns).first(backtrace(returns.data(), returns.size()));
    std::vector<uint64_t>& frames = stacks.emplace_back();
    for (auto at = std::ranges::find(all, __builtin_return_address(0)); at != all.end(); ++at) {
      frames.push_back(preload::AddressOf(*at) - 1);
    }
  }

  preload::Lane& lane_;
  preload::ThreadStack stack_{};
  std::mt19937 random_{4};
};

// Returns the number of words that the stacks took in the ring.
uint32_t CheckStacksArrive(channel::RecordFormat format) {
  static uint64_t session = 0;
  const MappedRegion region = NewRegion();
  const channel::Settings settings{.mode = channel::Mode::kExact};
  const Ownership ownership(*region, settings);
  region->newest_format = format;
  CollectingSink sink;
  ChannelReader reader(*region, kRoomy, settings, 0, sink);
  preload::Lane* lane = preload::Lane::Claim(&sink, kRoomy);
  lane->Join(++session, region.get(), kRoomy);
  RandomCalls calls(*lane);
  for (int i = 0; i < 3000; ++i) {
    calls.Call<0>(20 + i / 500);
    reader.Poll();
  }
  lane->Release();
  REQUIRE(sink.events.size() == calls.stacks.size());
  CHECK(std::ranges::equal(sink.events, calls.stacks, {},
                           [&](const HeapEvent& event) { return sink.frames[event.stack]; }));
  return region->lanes[lane->index()].head - 3 * calls.stacks.size();
}

TEST_CASE("a stack costs only its new frames, unless the daemon needs it whole") {
  preload::FindLibc(_r_debug.r_map);
  preload::ThreadStack::LocateMainStack();
  const uint32_t whole = CheckStacksArrive(channel::RecordFormat::kWholeStacks);
  CHECK(CheckStacksArrive(channel::RecordFormat::kSharedFrames) < whole / 2);
}

TEST_CASE("after a switch to sampling, events and samples add up to all the calls") {
  const MappedRegion region = NewRegion();
  const channel::Settings settings{.mode = channel::Mode::kExact, .sample_bytes = 1000};
  const Ownership ownership(*region, settings);
  CollectingSink sink;
  ChannelReader reader(*region, kRoomy, settings, 0, sink);
  preload::RingWriter ring{};
  ring.Open(region.get(), kRoomy, 0);
  REQUIRE(ring.Reserve(100));
  for (const uint32_t site : {1, 2}) {
    for (const uint64_t word : {FirstWord(Record::kSite, site), uint64_t{1}, uint64_t{site}}) {
      ring.Put(word);
    }
  }
  for (int i = 0; i < 3; ++i) ring.WriteEvent(Record::kAllocate, 1, 16 * (i + 1), 10);
  ring.WriteEvent(Record::kAllocate, 2 | channel::kSampleFlag, 0, 20);
  ring.lane().totals.calls = 70;
  ring.lane().totals.bytes = 1400;
  reader.Poll();
  reader.FlushCounts();
  CHECK(sink.calls == std::map<StackId, uint64_t>{{1, 3}, {2, 70}});
  CHECK(sink.bytes == std::map<StackId, uint64_t>{{1, 30}, {2, 1400}});
}

void Scribble(channel::Header& region, channel::Layout layout, std::mt19937_64& random) {
  const uint32_t index = std::array{0, 1, 12, 64}[random() % 4];
  const channel::LaneSpace space = layout.SpaceOf(index);
  channel::LaneHeader& lane = region.lanes[index];
  const auto any = [&] { return random() >> (random() % 64); };
  for (uint64_t words = random() % 40; words > 0; --words) {
    const uint64_t record =
        FirstWord(static_cast<Record>(random() % 13), random() % 4, region.stamp++ + random() % 3);
    channel::At<uint64_t>(&region, space.offset)[lane.head++ % space.ring_words] =
        random() % 2 == 0 ? record : any();
  }
  channel::At<channel::Totals>(&region, space.overflow_offset())[random() % 8].calls = any();
  lane.totals.bytes = any();
  lane.stalled = random() % 2;
  region.lanes_used = random() % 1000 == 0 ? any() : 65;
  if (random() % 200 == 0) lane.head = any();
  if (random() % 200 == 0) region.stamp = any();
  if (random() % 200 == 0) region.laneless.calls = any();
}

TEST_CASE("nothing in the region can crash or hang the reader, or make it name a false stack") {
  for (const auto mode : {channel::Mode::kExact, channel::Mode::kCount, channel::Mode::kSampled}) {
    std::mt19937_64 random(static_cast<uint64_t>(mode));
    const channel::Layout layout = mode == channel::Mode::kExact   ? channel::Layout::Halved(5)
                                   : mode == channel::Mode::kCount ? channel::Layout()
                                                                   : kRoomy;
    const MappedRegion region = NewRegion(layout);
    CollectingSink sink;
    ChannelReader reader(*region, layout, {.mode = mode, .sample_bytes = 1000}, 0, sink);
    Ledger ledger({}, [](StackId) { return false; });
    for (int round = 0; round < 3000; ++round) {
      Scribble(*region, layout, random);
      reader.Poll();
      if (round % 16 == 0) reader.FlushCounts();
    }
    CHECK(reader.losses().corrupt);
    CHECK(sink.stacks > 0);
    CHECK(std::ranges::all_of(sink.events, [&](const HeapEvent& event) {
      return event.stack <= sink.stacks && event.time_ns >= 0;
    }));
    ledger.Apply(sink.events);
  }
}

TEST_CASE("each layout's parts lie apart, and version 1's are where they were") {
  for (int halvings = 0; halvings <= channel::Layout::kMaxHalvings; ++halvings) {
    const auto layout = channel::Layout::Halved(halvings);
    CHECK(layout.bytes() <= size_t{60} << 20 >> halvings);
    CHECK(layout.block_set_offset() >=
          offsetof(channel::Header, lanes) + layout.lanes() * sizeof(channel::LaneHeader));
    size_t end = layout.block_set_offset() + layout.block_set_bytes();
    for (uint32_t lane = 0; lane < layout.lanes(); ++lane) {
      REQUIRE(std::exchange(end, layout.SpaceOf(lane).end()) == layout.SpaceOf(lane).offset);
    }
    CHECK(end <= layout.bytes());
  }
  CHECK(channel::Layout().SpaceOf(64).offset == 47841280);
  CHECK(channel::Layout().bytes() == 122159104);
}

TEST_CASE("memory that its process could shrink is not mapped") {
  const MappedRegion anonymous = NewRegion();
  CHECK(MapRegion(getpid(), kRoomy.Tag(preload::AddressOf(anonymous.get()))) != nullptr);
  CHECK(MapRegion(getpid(), preload::AddressOf(anonymous.get())) == nullptr);
  const UniqueFd file(memfd_create("/dev/zero", MFD_CLOEXEC));
  REQUIRE(ftruncate(file.get(), kRoomy.bytes()) == 0);
  const MappedRegion shrinkable = NewRegion(kRoomy, file.get());
  CHECK(MapRegion(getpid(), kRoomy.Tag(preload::AddressOf(shrinkable.get()))) == nullptr);
}

TEST_CASE("samples give unbiased estimates that add up to the totals") {
  constexpr uint64_t kMean = 2000;
  constexpr uint64_t kRounds = 400000;
  const std::array<uint64_t, 4> sizes = {48, 700, 2000, 1000000};
  SampleEstimator estimator(kMean);
  CollectingSink sink;
  uint64_t random = 3;
  int64_t left = preload::DrawSampleDistance(random, kMean);
  for (uint64_t round = 1; round <= kRounds; ++round) {
    for (StackId stack = 0; stack < sizes.size(); ++stack) {
      left -= static_cast<int64_t>(channel::SampledSize(sizes[stack]));
      if (left >= 0) continue;
      estimator.Add(1, stack + 100, sizes[stack]);
      left = preload::DrawSampleDistance(random, kMean);
    }
    if (round % 1000 == 0) estimator.Settle(4 * round, 1002748 * round, sink);
  }
  uint64_t calls = 0;
  for (StackId stack = 0; stack < sizes.size(); ++stack) {
    calls += sink.calls[stack + 100];
    CHECK(sink.bytes[stack + 100] == doctest::Approx(kRounds * sizes[stack]).epsilon(0.04));
  }
  CHECK(calls == 4 * kRounds);
  CHECK(sink.calls[103] == kRounds);
}

}  // namespace
}  // namespace profd
