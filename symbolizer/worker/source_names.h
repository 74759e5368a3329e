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

// Names a file's addresses, from DWARF that may be spread over several files. libdw keeps all
// that it has ever read, so it is started afresh whenever it has taken much memory.
class SourceNames {
 public:
  // `described` holds the file's DWARF. `shared` holds what dwz moved out of that, and may be null.
  // libdw is started afresh when the heap has grown by `max_heap_bytes`.
  SourceNames(ElfFile& file, const ElfImage& described, const ElfImage* shared,
              uint64_t max_heap_bytes = uint64_t{64} << 20);

  // The split units that these addresses need. One that was given lately is not given again.
  std::vector<SplitLink> SplitLinks(std::span<const uint64_t> addresses);
  // False unless the file holds the unit. It is kept if it is a package, for later units.
  bool OfferSplitFile(uint64_t unit_id, std::shared_ptr<const ElfImage> file);

  std::vector<SourceFrames> Symbolize(std::span<const uint64_t> addresses);
  // What was missing or damaged, besides the problems of the images given.
  std::vector<std::string> Problems() const;

 private:
  // All that refers to libdw's state.
  struct Reader {
    Reader(ElfFile& file, const ElfImage& described, const ElfImage* shared);

    std::optional<DwarfView> shared_view;
    DwarfView view;
    DwarfIndex index;
    AddressNamer namer;
    std::set<uint64_t> sought_units;
    std::map<uint64_t /*ID*/, Dwarf_Die /*skeleton*/> missing_units;
    uint64_t heap_at_start = 0;
  };

  void RestartIfLarge();

  ElfFile& file_;
  const ElfImage& described_;
  const ElfImage* shared_;
  const uint64_t max_heap_bytes_;
  std::unique_ptr<Reader> reader_;
  const void* latest_unit_ = nullptr;
  std::shared_ptr<const ElfImage> package_;
  std::set<std::string> split_problems_;
};

}  // namespace profd
