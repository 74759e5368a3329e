#pragma once

// How a profile's heap was in fact recorded, which may differ from what was asked for.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/record_options.h"
#include "common/spelling.h"

namespace profd {

// kUnknown stands for a name that a later version wrote.
enum class UsedHeapMode : uint8_t { kExact, kCount, kSampled, kWindows, kUnknown };
enum class UsedHeapSource : uint8_t { kUprobes, kLibrary, kBoth, kPages, kUnknown };

constexpr auto Spellings(UsedHeapMode) {
  return std::array{Spelling(HeapMode::kExact), Spelling(HeapMode::kCount),
                    Spelling(HeapMode::kSampled), "windows", "unknown"};
}
constexpr auto Spellings(UsedHeapSource) {
  return std::array{Spelling(HeapSource::kUprobes), "library", "both", "pages", "unknown"};
}

// Distinct values, in the order in which they were added. A recording has at most one, and a merge
// of recordings may have several.
template <typename Enum>
class EnumSet {
 public:
  EnumSet() = default;
  EnumSet(std::initializer_list<Enum> values) {
    for (const Enum value : values) Add(value);
  }

  // Files, JSON and ClickHouse hold the set as text, such as "exact, sampled".
  static EnumSet FromText(std::string_view text) {
    EnumSet set;
    while (!text.empty()) {
      const size_t end = std::min(text.find(kSeparator), text.size());
      set.Add(FromSpelling<Enum>(text.substr(0, end)).value_or(Enum::kUnknown));
      text.remove_prefix(std::min(end + kSeparator.size(), text.size()));
    }
    return set;
  }
  std::string ToText() const {
    std::string text;
    for (const Enum value : values_) {
      text.append(text.empty() ? "" : kSeparator).append(Spelling(value));
    }
    return text;
  }

  void Add(Enum value) {
    if (!contains(value)) values_.push_back(value);
  }
  void Add(const EnumSet& others) {
    for (const Enum value : others.values_) Add(value);
  }

  void Remove(Enum value) { std::erase(values_, value); }

  bool contains(Enum value) const { return std::ranges::count(values_, value) != 0; }
  bool empty() const { return values_.empty(); }
  size_t size() const { return values_.size(); }

 private:
  static constexpr std::string_view kSeparator = ", ";

  std::vector<Enum> values_;
};

}  // namespace profd
