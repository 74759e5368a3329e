#include "daemon/sources/kernel/published_layout.h"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace profd {
namespace {

std::vector<code_mapping> LayoutEntries(std::span<const Mapping> live,
                                        InterpreterWatch& interpreter) {
  std::vector<code_mapping> entries;
  for (const Mapping& mapping : live) {
    if (entries.size() == size_t{1} << PROFD_MAPPING_INDEX_BITS) break;
    const CodeFile* file = mapping.file.get();
    if (mapping.unread_file || (file != nullptr && !file->table_loaded())) continue;
    code_mapping& entry = entries.emplace_back(code_mapping{mapping.start, mapping.end});
    if (const uint32_t shape = interpreter.StubShapeOf(mapping); shape != 0) {
      entry.base = mapping.start;
      entry.table = SEQUENCE(shape, 0);
    }
    if (file == nullptr || file->page_count() == 0) continue;
    entry.base = mapping.bias + file->table_base();
    entry.table = SEQUENCE(file->id(), file->page_count());
  }
  return entries;
}

bool SameEntry(const code_mapping& a, const code_mapping& b) {
  return std::memcmp(&a, &b, sizeof(a)) == 0;
}

}  // namespace

void PublishedLayout::Publish(std::span<const Mapping> live, uint32_t epoch,
                              InterpreterWatch& interpreter) {
  std::vector<code_mapping> entries = LayoutEntries(live, interpreter);
  // A new list starts with an empty rule cache, so the old list is kept if it has not changed.
  const bool changed = !std::ranges::equal(entries, entries_, SameEntry);
  const uint32_t list = changed ? kernel_.NewId() : list_;
  for (uint32_t i = 0; changed && i < entries.size(); i++) {
    if (!kernel_.code_mappings.Set({list, i}, entries[i])) entries.resize(i);
  }
  if (!kernel_.layouts.Set(serial_, {SEQUENCE(list, entries.size()), epoch}))
    kernel_.layouts.Erase(serial_);
  if (!changed) return;
  EraseList();
  list_ = list;
  entries_ = std::move(entries);
}

void PublishedLayout::Mute() {
  // Should the map be full, the process's samples are dropped here instead.
  std::ignore = kernel_.layouts.Set(serial_, {LAYOUT_MUTED});
}

void PublishedLayout::Withdraw() {
  kernel_.layouts.Erase(serial_);
  EraseList();
}

void PublishedLayout::EraseList() {
  for (uint32_t i = 0; i < entries_.size(); i++) kernel_.code_mappings.Erase({list_, i});
  entries_.clear();
}

}  // namespace profd
