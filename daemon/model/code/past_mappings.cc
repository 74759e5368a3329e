#include "daemon/model/code/past_mappings.h"

#include <algorithm>
#include <tuple>

namespace profd {
namespace {

auto CodeAndPlaceOf(const Mapping& mapping) {
  return std::tie(mapping.start, mapping.end, mapping.file_start, mapping.file, mapping.unread_file,
                  mapping.path, mapping.open_failure);
}

// Finds the mapping for one address and time, among those that it is shown.
struct PlacementSearch {
  // Narrows the addresses for which the answer holds, and says whether the mapping is a candidate.
  bool Concerns(const Mapping& mapping) {
    if (mapping.Contains(address)) {
      start = std::max(start, mapping.start);
      end = std::min(end, mapping.end);
      return true;
    }
    if (mapping.end <= address) start = std::max(start, mapping.end);
    if (mapping.start > address) end = std::min(end, mapping.start);
    return false;
  }

  void Consider(const Mapping& mapping, int64_t since) {
    if (since <= time && since >= from) {
      before = &mapping;
      from = since;
    } else if (since > time && since < until) {
      after = &mapping;
      until = since;
    }
  }

  uint64_t address;
  int64_t time;
  uint64_t start = 0;
  uint64_t end = UINT64_MAX;
  const Mapping* before = nullptr;  // The last to begin by `time`, which it did at `from`.
  const Mapping* after = nullptr;   // The first to begin later, which it did at `until`.
  int64_t from = INT64_MIN;
  int64_t until = INT64_MAX;
};

}  // namespace

void PastMappings::Add(Mapping mapping) {
  const int64_t since = mapping.since;
  auto entry = std::ranges::find_if(entries_, [&](const Entry& known) {
    return CodeAndPlaceOf(known.mapping) == CodeAndPlaceOf(mapping);
  });
  if (entry == entries_.end()) entry = entries_.insert(entry, {std::move(mapping)});
  entry->times.insert(std::ranges::upper_bound(entry->times, since), since);
  if (++time_count_ > kMaxTimes) ForgetOldestTime();
  if (entries_.size() <= kMaxDistinct) return;
  const auto stalest =
      std::ranges::min_element(entries_, {}, [](const Entry& old) { return old.times.back(); });
  NoteForgotten(stalest->mapping, stalest->times.back());
  time_count_ -= stalest->times.size();
  entries_.erase(stalest);
}

void PastMappings::ForgetOldestTime() {
  const auto oldest =
      std::ranges::min_element(entries_, {}, [](const Entry& old) { return old.times.front(); });
  NoteForgotten(oldest->mapping, oldest->times.front());
  oldest->times.pop_front();
  time_count_--;
  if (oldest->times.empty()) entries_.erase(oldest);
}

void PastMappings::NoteForgotten(const Mapping& mapping, int64_t since) {
  forgotten_start_ = std::min(forgotten_start_, mapping.start);
  forgotten_end_ = std::max(forgotten_end_, mapping.end);
  forgotten_until_ = std::max(forgotten_until_, since);
}

std::optional<Placement> PastMappings::Place(std::span<const Mapping> recent, uint64_t address,
                                             int64_t time) const {
  PlacementSearch search{address, time};
  for (const auto& [mapping, times] : entries_) {
    if (!search.Concerns(mapping)) continue;
    const auto next = std::ranges::upper_bound(times, time);
    if (next != times.begin()) search.Consider(mapping, *std::prev(next));
    if (next != times.end()) search.Consider(mapping, *next);
  }
  for (const Mapping& mapping : recent) {
    if (search.Concerns(mapping)) search.Consider(mapping, mapping.since);
  }
  const Mapping* found = search.before != nullptr ? search.before : search.after;
  if (found == nullptr) return std::nullopt;
  // A mapping that is still live had no successor to forget.
  const bool may_be_replaced = !(search.before != nullptr && search.before->live) &&
                               search.from <= forgotten_until_ && forgotten_end_ != 0;
  if (may_be_replaced && search.Concerns({.start = forgotten_start_, .end = forgotten_end_})) {
    return std::nullopt;
  }
  Placement placement{*found, search.start, search.end, search.from, search.until};
  placement.mapping.since = search.before != nullptr ? search.from : search.until;
  return placement;
}

std::vector<Mapping> PastMappings::Until(int64_t time) const {
  std::vector<Mapping> mappings;
  for (const auto& [mapping, times] : entries_) {
    const auto next = std::ranges::upper_bound(times, time);
    if (next != times.begin()) mappings.emplace_back(mapping).since = *std::prev(next);
  }
  return mappings;
}

}  // namespace profd
