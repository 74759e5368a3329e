#include "tests/unit/replay/fake_kernel.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace profd::test {
namespace {

bool AddTo(const BpfMap<count_key, count_value>& map, const count_key& key, uint64_t weight) {
  const amount before = map.Find(key).value_or(count_value{}).amount;
  return map.Set(key, {{before.count + 1, before.weight + weight}});
}

}  // namespace

// It hears only of the processes that it was told to watch, and not of their children.
class FakeKernel::Mappings final : public MappingSource {
 public:
  explicit Mappings(FakeKernel& kernel) : kernel_(kernel) {}

  void Watch(pid_t pid, bool /*with_children*/) override {
    const std::lock_guard lock(kernel_.mutex_);
    read_[pid] = kernel_.mapping_reports_[pid].size();
  }

  void WatchScope(const UniqueFd& /*cgroup*/) override {}

  bool Read(ReportsByProcess& reports) override {
    const std::lock_guard lock(kernel_.mutex_);
    for (auto& [pid, next] : read_) {
      const std::vector<MappingReport>& all = kernel_.mapping_reports_[pid];
      for (; next < all.size(); next++) reports.emplace_back(pid, all[next]);
    }
    return true;
  }

 private:
  FakeKernel& kernel_;
  std::map<pid_t, size_t> read_;
};

template <typename Key, typename Value>
std::shared_ptr<MemoryMap> FakeKernel::Bind(BpfMap<Key, Value>& map) {
  map = BpfMap<Key, Value>(
      maps_.emplace_back(std::make_shared<MemoryMap>(sizeof(Key), sizeof(Value))));
  return maps_.back();
}

FakeKernel::FakeKernel() : wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  count_map_ = Bind(counts);
  row_map_ = Bind(row_pages);
  Bind(targets);
  Bind(cgroups);
  Bind(callee_counts);
  Bind(recording_losses);
  Bind(layouts);
  Bind(script_layouts);
  Bind(code_mappings);
  Bind(probe_sites);
  Bind(armed_sets);
  Bind(inner_returns);
}

void FakeKernel::SetRingRoom(RingRoom room) {
  const std::lock_guard lock(mutex_);
  room_ = room;
}

void FakeKernel::Wake() const { eventfd_write(wakeup_.get(), 1); }

size_t FakeKernel::EntryCount() const {
  size_t count = 0;
  for (const auto& map : maps_) count += map->size();
  return count;
}

target_key FakeKernel::TargetOf(pid_t pid) const {
  target_key latest{static_cast<uint32_t>(pid), 0};
  targets.ForEach([&](const target_key& key, const target& /*state*/) {
    if (key.pid == latest.pid) latest.recording = std::max(latest.recording, key.recording);
  });
  return latest;
}

void FakeKernel::Append(const event_header& event, size_t bytes) {
  Record& record = ring_.emplace_back(Record{std::vector<uint64_t>((bytes + 7) / 8), bytes});
  std::memcpy(record.words.data(), &event, bytes);
}

bool FakeKernel::Send(const event_header& event, size_t bytes) {
  if (room_ != RingRoom::kAll) return false;
  Append(event, bytes);
  return true;
}

bool FakeKernel::SendUrgently(const event_header& event, size_t bytes) {
  if (room_ == RingRoom::kNone) return false;
  Append(event, bytes);
  Wake();
  return true;
}

uint64_t FakeKernel::DeliverStack(stack_event& stack) {
  stack.era = generation_ / GENERATIONS_PER_ERA;
  const size_t bytes = offsetof(stack_event, frames) + stack.user_depth * sizeof(uint64_t);
  if (stack.end == STACK_END_COPIED) {
    return room_ == RingRoom::kAll && SendUrgently(stack.header, bytes) ? stack.id : STACK_LOST;
  }
  if (!sent_stacks_.contains(stack.id) && !Send(stack.header, bytes)) return STACK_LOST;
  sent_stacks_.insert(stack.id);
  return stack.id;
}

void FakeKernel::Count(const event_header& from, count_key key, uint64_t weight) {
  key.generation = generation_;
  if ((key.stack & STACK_COPIED) == 0 && AddTo(counts, key, weight)) return;
  count_event event{from, key, {{1, weight}}};
  event.header.type = EVENT_COUNT;
  if (Send(event.header, sizeof(event))) return;
  const count_key callee_only{STACK_LOST, key.serial, 0, key.kind, generation_, {}, key.callee};
  if (key.kind == COUNT_CALLS && AddTo(callee_counts, callee_only, 0)) return;
  AddLoss(from, [&](losses& lost) {
    lost.counts[key.kind].count++;
    lost.counts[key.kind].weight += weight;
  });
}

void FakeKernel::AddLoss(const event_header& from, const std::function<void(losses&)>& add) {
  const auto number = static_cast<uint32_t>(from.recording);
  std::optional<losses> lost = recording_losses.Find(number);
  if (!lost) return;
  add(*lost);
  std::ignore = recording_losses.Set(number, *lost);
}

void FakeKernel::ReportMapping(pid_t pid, const MappingReport& report) {
  mapping_reports_[pid].push_back(report);
}

void FakeKernel::CloseRecording(uint32_t number) {
  targets.ForEach([&](const target_key& key, const target& /*state*/) {
    if (key.recording == number) targets.Erase(key);
  });
}

std::unique_ptr<MappingSource> FakeKernel::NewMappingSource() {
  return std::make_unique<Mappings>(*this);
}

void FakeKernel::ReadEvents(const EventVisitor& visit) {
  std::unique_lock lock(mutex_);
  eventfd_t wakeups = 0;
  eventfd_read(wakeup_.get(), &wakeups);
  const std::vector<Record> records = std::exchange(ring_, {});
  lock.unlock();
  for (const Record& record : records) {
    visit(*reinterpret_cast<const event_header*>(record.words.data()), record.bytes);
  }
}

void FakeKernel::SetCountGeneration(uint32_t generation) {
  const std::lock_guard lock(mutex_);
  if (generation / GENERATIONS_PER_ERA != generation_ / GENERATIONS_PER_ERA) sent_stacks_.clear();
  generation_ = generation;
}

}  // namespace profd::test
