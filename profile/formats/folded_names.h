#pragma once

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/id_map.h"
#include "profile/profile.h"

namespace profd {

// Finds the locations of a folded file's names, which is most of the work of reading it. It takes a
// line's names together, so that their cache misses overlap.
class FoldedNames {
 public:
  // Appends to `locations`. `add(name)` makes the location of a name that is new.
  void Find(std::span<const std::string_view> names, std::vector<LocationId>& locations, auto add) {
    lookups_.resize(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      lookups_[i].key = absl::HashOf(absl::string_view(names[i].data(), names[i].size()));
      offsets_.Prefetch(lookups_[i].key);
    }
    for (Lookup& lookup : lookups_) {
      lookup.offset = offsets_.Find(lookup.key);
      if (lookup.offset != IdMap::kAbsent) __builtin_prefetch(&entries_[lookup.offset]);
    }
    for (size_t i = 0; i < names.size(); ++i) {
      uint32_t offset = lookups_[i].offset;
      // Of names with the same hash, the later ones take the keys that follow it.
      for (uint64_t key = lookups_[i].key;
           offset == IdMap::kAbsent || NameAt(offset) != names[i];) {
        offset = offsets_.Add(key++, static_cast<uint32_t>(entries_.size()));
        if (offset == entries_.size()) Append(names[i], add(names[i]));
      }
      locations.push_back(HeaderAt(offset).location);
    }
  }

 private:
  struct Header {
    LocationId location;
    uint32_t size;
  };
  struct Lookup {
    uint64_t key;
    uint32_t offset;
  };

  Header HeaderAt(uint32_t offset) const {
    Header header;
    std::memcpy(&header, &entries_[offset], sizeof(header));
    return header;
  }

  std::string_view NameAt(uint32_t offset) const {
    return {&entries_[offset + sizeof(Header)], HeaderAt(offset).size};
  }

  void Append(std::string_view name, LocationId location) {
    const Header header{location, static_cast<uint32_t>(name.size())};
    entries_.append(reinterpret_cast<const char*>(&header), sizeof(header)).append(name);
  }

  IdMap offsets_;  // From a name's hash to its entry.
  // Each name after its Header. The reader's memory budget keeps it under 4 GiB.
  std::string entries_;
  std::vector<Lookup> lookups_;
};

}  // namespace profd
