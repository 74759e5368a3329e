#include "daemon/sources/kernel/count_harvest.h"

#include <bit>
#include <utility>

#include "common/clock.h"

namespace profd {
namespace {

// Long enough that no program still adds to the generation before the last.
constexpr int64_t kGenerationTime = 2 * kSecond;

}  // namespace

std::vector<CountHarvest::Gain> CountHarvest::Collect(bool counts_calls) {
  if (Now() - generation_began_ >= kGenerationTime) {
    kernel_.SetCountGeneration(++generation_);
    generation_began_ = Now();
  }
  std::vector<Gain> gains;
  CollectFrom(kernel_.counts, gains);
  if (counts_calls || had_callee_counts_) {
    had_callee_counts_ = CollectFrom(kernel_.callee_counts, gains);
  }
  if (collected_.empty()) collected_.rehash(0);
  return gains;
}

bool CountHarvest::CollectFrom(const BpfMap<count_key, count_value>& map,
                               std::vector<Gain>& gains) {
  bool had_entries = false;
  std::vector<count_key> finished;
  map.ForEach([&](const count_key& key, const count_value& value) {
    had_entries = true;
    const auto entry = collected_.try_emplace(std::bit_cast<KeyWords>(key)).first;
    const amount before = std::exchange(entry->second, value.amount);
    const amount gain{value.amount.count - before.count, value.amount.weight - before.weight};
    if (gain.count != 0 || gain.weight != 0) gains.push_back({key, {gain}});
    if (generation_ - key.generation >= 2) finished.push_back(key);
  });
  map.EraseAll(finished);
  for (const count_key& key : finished) collected_.erase(std::bit_cast<KeyWords>(key));
  return had_entries;
}

}  // namespace profd
