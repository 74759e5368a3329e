#include "symbolizer/worker/source_names.h"

#include <fmt/format.h>

#include <filesystem>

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

SourceNames::SourceNames(ElfFile& file, const ElfImage& described, const ElfImage* shared)
    : described_(described),
      view_(SectionsForNames(described)),
      index_(view_.get()),
      namer_(file, index_) {
  if (shared == nullptr || view_.get() == nullptr) return;
  if (Dwarf* dwarf = shared_view_.emplace(SectionsForNames(*shared)).get()) {
    dwarf_setalt(view_.get(), dwarf);
  }
}

std::vector<SplitLink> SourceNames::SplitLinks(std::span<const uint64_t> addresses) {
  std::vector<SplitLink> links;
  for (const uint64_t address : addresses) {
    const std::optional<Dwarf_Die> unit = index_.UnitAt(address);
    const uint64_t id = unit ? SplitUnitId(*unit) : 0;
    if (id == 0 || !sought_units_.insert(id).second || DwoPathOf(*unit).empty()) continue;
    missing_units_[id] = *unit;
    if (!package_ || !OfferSplitFile(id, package_)) links.push_back({id, DwoPathOf(*unit)});
  }
  return links;
}

bool SourceNames::OfferSplitFile(uint64_t unit_id, std::shared_ptr<const ElfImage> file) {
  const auto skeleton = missing_units_.find(unit_id);
  if (skeleton == missing_units_.end()) return true;
  // A package is offered again for each unit, and must be decompressed only once.
  std::unique_ptr<SplitUnit> unit =
      package_ ? SplitUnit::Open(described_, skeleton->second, package_) : nullptr;
  if (!unit) {
    unit = SplitUnit::Open(described_, skeleton->second, file);
    split_problems_.insert(file->problems().begin(), file->problems().end());
    if (!unit) return false;
    if (file->FindSection(".debug_cu_index")) package_ = std::move(file);
  }
  index_.AddSplitUnit(std::move(unit));
  missing_units_.erase(skeleton);
  return true;
}

std::vector<SourceFrames> SourceNames::Symbolize(std::span<const uint64_t> addresses) {
  std::vector<SourceFrames> frames;
  frames.reserve(addresses.size());
  for (const uint64_t address : addresses) frames.push_back(namer_.FramesAt(address));
  return frames;
}

std::vector<std::string> SourceNames::Problems() const {
  std::vector<std::string> problems(split_problems_.begin(), split_problems_.end());
  if (!missing_units_.empty()) {
    problems.push_back(fmt::format(
        "split DWARF is missing or from another build: {}{}; put the .dwo files, or a .dwp, beside "
        "the program",
        DwoPathOf(missing_units_.begin()->second),
        missing_units_.size() > 1 ? fmt::format(" and {} more", missing_units_.size() - 1) : ""));
  }
  if (index_.is_damaged() && !described_.DebugSection(".debug_info").empty()) {
    problems.emplace_back(".debug_info is damaged, or in a version of DWARF after 5");
  }
  return problems;
}

}  // namespace profd
