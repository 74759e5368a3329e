#include "symbolizer/worker/source_names.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <utility>

#include "symbolizer/resident_memory.h"

namespace profd {
namespace {

// Empty unless the unit is a skeleton.
std::string DwoPathOf(Dwarf_Die unit) {
  std::string_view name = TextOf(unit, DW_AT_dwo_name);
  if (name.empty()) name = TextOf(unit, DW_AT_GNU_dwo_name);
  if (name.empty()) return {};
  return std::filesystem::path(TextOf(unit, DW_AT_comp_dir)) / name;
}

}  // namespace

SourceNames::Reader::Reader(ElfFile& file, const ElfImage& described, const ElfImage* shared)
    : view(SectionsForNames(described)), index(view.get(), described), namer(file, index) {
  if (shared != nullptr && view.get() != nullptr) {
    Dwarf* dwarf = shared_view.emplace(SectionsForNames(*shared)).get();
    if (dwarf != nullptr) dwarf_setalt(view.get(), dwarf);
  }
  file.Functions();  // This index is always kept, so it must not count as libdw's growth.
  heap_at_start = ReadResidentMemory().heap;
}

SourceNames::SourceNames(ElfFile& file, const ElfImage& described, const ElfImage* shared,
                         uint64_t max_heap_bytes)
    : file_(file),
      described_(described),
      shared_(shared),
      max_heap_bytes_(max_heap_bytes),
      reader_(std::make_unique<Reader>(file, described, shared)) {}

void SourceNames::RestartIfLarge() {
  if (ReadResidentMemory().heap < reader_->heap_at_start + max_heap_bytes_) return;
  reader_.reset();
  malloc_trim(0);
  reader_ = std::make_unique<Reader>(file_, described_, shared_);
}

std::vector<SplitLink> SourceNames::SplitLinks(std::span<const uint64_t> addresses) {
  if (!reader_->sought_units.empty()) RestartIfLarge();
  std::vector<SplitLink> links;
  for (const uint64_t address : addresses) {
    const std::optional<Dwarf_Die> unit = reader_->index.UnitAt(address);
    const uint64_t id = unit ? SplitUnitId(*unit) : 0;
    if (id == 0 || !reader_->sought_units.insert(id).second || DwoPathOf(*unit).empty()) continue;
    reader_->missing_units[id] = *unit;
    if (!package_ || !OfferSplitFile(id, package_)) links.push_back({id, DwoPathOf(*unit)});
  }
  return links;
}

bool SourceNames::OfferSplitFile(uint64_t unit_id, std::shared_ptr<const ElfImage> file) {
  const auto skeleton = reader_->missing_units.find(unit_id);
  if (skeleton == reader_->missing_units.end()) return true;
  // A package is offered again for each unit, and must be decompressed only once.
  std::unique_ptr<SplitUnit> unit =
      package_ ? SplitUnit::Open(described_, skeleton->second, package_) : nullptr;
  if (!unit) {
    unit = SplitUnit::Open(described_, skeleton->second, file);
    split_problems_.insert(file->problems().begin(), file->problems().end());
    if (!unit) return false;
    if (file->FindSection(".debug_cu_index")) package_ = std::move(file);
  }
  reader_->index.AddSplitUnit(std::move(unit));
  reader_->missing_units.erase(skeleton);
  return true;
}

std::vector<SourceFrames> SourceNames::Symbolize(std::span<const uint64_t> addresses) {
  // Each unit is then read once, and the addresses of one function come together.
  std::vector<std::tuple<const void*, uint64_t, size_t>> order;
  order.reserve(addresses.size());
  for (const uint64_t address : addresses) {
    order.emplace_back(reader_->index.UnitAt(address).value_or(Dwarf_Die{}).addr, address,
                       order.size());
  }
  std::ranges::sort(order);
  std::vector<SourceFrames> frames(addresses.size());
  size_t named = 0;
  for (const auto& [unit, address, position] : order) {
    // Split units were offered for this very call, so they must stay until the next.
    if (std::exchange(latest_unit_, unit) != unit && reader_->sought_units.empty())
      RestartIfLarge();
    if (++named % 16 == 0) file_.LimitPages();
    frames[position] = reader_->namer.FramesAt(address);
  }
  return frames;
}

std::vector<std::string> SourceNames::Problems() const {
  std::vector<std::string> problems(split_problems_.begin(), split_problems_.end());
  if (!reader_->missing_units.empty()) {
    problems.push_back(fmt::format(
        "split DWARF is missing or from another build: {}{}; put the .dwo files, or a .dwp, beside "
        "the program",
        DwoPathOf(reader_->missing_units.begin()->second),
        reader_->missing_units.size() > 1
            ? fmt::format(" and {} more", reader_->missing_units.size() - 1)
            : ""));
  }
  if (reader_->index.is_damaged() && !described_.DebugSection(".debug_info").empty()) {
    problems.emplace_back(".debug_info is damaged, or in a version of DWARF after 5");
  }
  return problems;
}

}  // namespace profd
