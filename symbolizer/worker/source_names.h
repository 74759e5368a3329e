#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "symbolizer/names/address_namer.h"
#include "symbolizer/worker/messages.h"

namespace profd {

// Names a file's addresses, from DWARF that may be spread over several files.
class SourceNames {
 public:
  // `described` holds the file's DWARF. `shared` holds what dwz moved out of that, and may be null.
  SourceNames(ElfFile& file, const ElfImage& described, const ElfImage* shared);

  // The split units that these addresses need. Each is given only once.
  std::vector<SplitLink> SplitLinks(std::span<const uint64_t> addresses);
  // False unless the file holds the unit. It is kept if it is a package, for later units.
  bool OfferSplitFile(uint64_t unit_id, std::shared_ptr<const ElfImage> file);

  std::vector<SourceFrames> Symbolize(std::span<const uint64_t> addresses);
  // What was missing or damaged, besides the problems of the images given.
  std::vector<std::string> Problems() const;

 private:
  const ElfImage& described_;
  std::optional<DwarfView> shared_view_;
  DwarfView view_;
  DwarfIndex index_;
  AddressNamer namer_;
  std::shared_ptr<const ElfImage> package_;
  std::set<uint64_t> sought_units_;
  std::map<uint64_t /*ID*/, Dwarf_Die /*skeleton*/> missing_units_;
  std::set<std::string> split_problems_;
};

}  // namespace profd
