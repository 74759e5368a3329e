#include "client/html/stack_table.h"

#include <utility>

#include "profile/path_cursor.h"
#include "profile/text.h"

namespace profd {

size_t StackTable::Add(const Profile& profile) {
  const size_t first = leaves_.size();
  const RowIndex index(profile, {.across_builds = across_builds_});
  constexpr uint32_t kUnseen = UINT32_MAX;
  std::vector<uint32_t> function_of_row(index.names().size(), kUnseen);
  auto map = MapPaths(index, [&](NodeId parent, RowId row) {
    if (function_of_row[row] == kUnseen) function_of_row[row] = Intern(index.names()[row]);
    return interner_.Add(parent, function_of_row[row]);
  });
  for (SampleId id = 0; id < profile.samples.size(); ++id) leaves_.push_back(map(id));
  return first;
}

StackTable::Packed StackTable::Pack() const {
  Packed packed{.stack_of_sample = std::vector<uint32_t>(leaves_.size())};
  StackCursor path(nodes_);
  for (const uint32_t sample : SortByStack(nodes_, leaves_)) {
    const size_t shared = path.MoveTo(leaves_[sample]);
    // A prefix sorts before its extensions, so only a duplicate stack has no new frames.
    if (shared != path.size()) {
      packed.code.push_back(shared);
      packed.code.push_back(path.size() - shared);
      for (size_t depth = shared; depth < path.size(); ++depth) packed.code.push_back(path[depth]);
      ++packed.stacks;
    }
    packed.stack_of_sample[sample] = packed.stacks - 1;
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
