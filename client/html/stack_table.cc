#include "client/html/stack_table.h"

#include <algorithm>
#include <numeric>

#include "profile/text.h"

namespace profd {

size_t StackTable::Add(const Profile& profile) {
  const size_t first = starts_.size() - 1;
  const RowIndex index(profile, {.across_builds = across_builds_});
  constexpr uint32_t kUnseen = UINT32_MAX;
  std::vector<uint32_t> function_of_row(index.names().size(), kUnseen);
  std::vector<RowId> path;
  for (const Sample& sample : profile.samples) {
    index.GetPath(sample, path);
    std::ranges::reverse(path);
    for (const RowId row : path) {
      if (function_of_row[row] == kUnseen) function_of_row[row] = Intern(index.names()[row]);
      frames_.push_back(function_of_row[row]);
    }
    starts_.push_back(frames_.size());
  }
  return first;
}

std::span<const uint32_t> StackTable::Path(size_t sample) const {
  return std::span(frames_).subspan(starts_[sample], starts_[sample + 1] - starts_[sample]);
}

StackTable::Packed StackTable::Pack() const {
  std::vector<uint32_t> order(starts_.size() - 1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [this](uint32_t a, uint32_t b) {
    return std::ranges::lexicographical_compare(Path(a), Path(b));
  });
  Packed packed{.stack_of_sample = std::vector<uint32_t>(order.size())};
  std::span<const uint32_t> previous;
  for (const uint32_t sample : order) {
    const auto path = Path(sample);
    // A prefix sorts first, so only a repeat has nothing of its own.
    const auto own = std::ranges::mismatch(path, previous).in1;
    if (own != path.end()) {
      packed.code.push_back(own - path.begin());
      packed.code.push_back(path.end() - own);
      packed.code.insert(packed.code.end(), own, path.end());
      ++packed.stacks;
    }
    packed.stack_of_sample[sample] = packed.stacks - 1;
    previous = path;
  }
  return packed;
}

uint32_t StackTable::Intern(RowName name) {
  if (across_builds_) name.object = BaseName(name.object);
  // Within one build the rows are distinct already, even where their names are not.
  const auto id = static_cast<uint32_t>(functions_.size());
  if (across_builds_) {
    const auto [known, is_new] = function_ids_.try_emplace(name.name, id);
    if (!is_new) return known->second;
  }
  functions_.push_back(std::move(name));
  return id;
}

}  // namespace profd
