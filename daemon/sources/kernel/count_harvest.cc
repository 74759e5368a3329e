#include "daemon/sources/kernel/count_harvest.h"

#include <cstring>
#include <utility>

#include "common/clock.h"
#include "common/error.h"

namespace profd {
namespace {

// Long enough that no program still adds to the generation before the last.
constexpr int64_t kGenerationTime = 2 * kSecond;

void ForEachCount(int map, auto visit) {
  constexpr uint32_t kBatch = 2048;
  std::vector<count_key> keys(kBatch);
  std::vector<count_value> values(kBatch);
  uint64_t cursor = 0;
  for (void* from = nullptr;; from = &cursor) {
    uint32_t count = kBatch;
    const int result =
        bpf_map_lookup_batch(map, from, &cursor, keys.data(), values.data(), &count, nullptr);
    if (result != 0 && result != -ENOENT) ThrowErrno("cannot read the counts", -result);
    for (uint32_t i = 0; i < count; i++) visit(keys[i], values[i]);
    if (result == -ENOENT) return;
  }
}

}  // namespace

bool CountHarvest::KeyOrder::operator()(const count_key& a, const count_key& b) const {
  return std::memcmp(&a, &b, sizeof(a)) < 0;
}

std::vector<CountHarvest::Gain> CountHarvest::Collect() {
  if (Now() - generation_began_ >= kGenerationTime) {
    programs_.SetCountGeneration(++generation_);
    generation_began_ = Now();
  }
  std::vector<Gain> gains;
  ForEachCount(programs_.counts.fd(), [&](const count_key& key, count_value value) {
    const auto entry = collected_.try_emplace(key).first;
    const amount before = std::exchange(entry->second, value.amount);
    value.amount = {value.amount.count - before.count, value.amount.weight - before.weight};
    if (value.amount.count != 0 || value.amount.weight != 0) gains.push_back({key, value});
    if (generation_ - key.generation >= 2) {
      programs_.counts.Erase(key);
      collected_.erase(entry);
    }
  });
  return gains;
}

}  // namespace profd
