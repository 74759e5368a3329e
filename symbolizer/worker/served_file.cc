#include "symbolizer/worker/served_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include <algorithm>

#include "symbolizer/probes/planner.h"
#include "symbolizer/unwind/unwind_table.h"

namespace profd {
namespace {

bool HasDebugInfo(const ElfImage& image) {
  return image.FindSection(".debug_info") || image.FindSection(".zdebug_info");
}

std::unique_ptr<ElfImage> TryOpenImage(UniqueFd file) {
  try {
    return std::make_unique<ElfImage>(std::move(file));
  } catch (const Error&) {
    return nullptr;
  }
}

bool IsDebugFileOf(const ElfImage& image, const ElfImage& candidate) {
  // A debug link may lead to the stripped file itself.
  if (!HasDebugInfo(candidate) && !candidate.FindSection(".symtab")) return false;
  const std::string build_id = image.BuildId();
  if (!build_id.empty()) return candidate.BuildId() == build_id;
  GElf_Word crc = 0;
  return dwelf_elf_gnu_debuglink(image.elf(), &crc) &&
         crc32_z(0, candidate.bytes().data(), candidate.bytes().size()) == crc;
}

}  // namespace

ServedFile::ServedFile(UniqueFd file, std::string path) : elf_(std::move(file), std::move(path)) {}

DebugLink ServedFile::LinkToDebugFile() const {
  if (HasDebugInfo(elf_.image())) return {};
  GElf_Word crc = 0;
  const char* name = dwelf_elf_gnu_debuglink(elf_.image().elf(), &crc);
  return {elf_.image().BuildId(), name ? name : ""};
}

bool ServedFile::OfferDebugFile(UniqueFd candidate) {
  std::unique_ptr<ElfImage> image = TryOpenImage(std::move(candidate));
  if (!image || !IsDebugFileOf(elf_.image(), *image)) return false;
  elf_.SetDebugImage(std::move(image));
  return true;
}

// Read by hand, as libdw would first decompress every debug section.
DebugLink ServedFile::LinkToSharedFile() const {
  const ElfSection* section = DwarfImage().FindSection(".gnu_debugaltlink");
  const Elf_Data* data = section ? elf_getdata(section->handle, nullptr) : nullptr;
  if (!data || !data->d_buf) return {};
  const Bytes bytes(static_cast<const uint8_t*>(data->d_buf), data->d_size);
  const auto name_end = std::find(bytes.begin(), bytes.end(), 0);
  if (name_end == bytes.end()) return {};
  return {ToHex({name_end + 1, bytes.end()}), {bytes.begin(), name_end}};
}

bool ServedFile::OfferSharedFile(UniqueFd candidate) {
  std::unique_ptr<ElfImage> image = TryOpenImage(std::move(candidate));
  if (!image || image->BuildId() != LinkToSharedFile().build_id) return false;
  shared_image_ = std::move(image);
  return true;
}

ElfSummary ServedFile::Summarize() {
  const ElfImage& image = elf_.image();
  ElfSummary summary{.build_id = image.BuildId(),
                     .soname = elf_.Soname(),
                     .needed = image.DynamicStrings(DT_NEEDED),
                     .allocator = DetectAllocator(elf_),
                     .has_interpreter = image.FindSegment(PT_INTERP) != nullptr,
                     .is_go = elf_.IsGo()};
  for (const GElf_Phdr& segment : image.segments()) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X)) {
      summary.code_segments.push_back({segment.p_offset, segment.p_vaddr, segment.p_filesz});
    }
  }
  return summary;
}

UnwindTable ServedFile::UnwindTableFrom(size_t first_row) {
  if (table_.rows.empty()) table_ = BuildUnwindTable(elf_);
  const auto rest = std::span(table_.rows).subspan(std::min(first_row, table_.rows.size()));
  const auto rows = rest.first(std::min(rest.size(), kRowsPerPiece));
  UnwindTable piece{table_.base, {rows.begin(), rows.end()}};
  if (piece.rows.size() < kRowsPerPiece) table_ = {};
  return piece;
}

std::vector<SourceFrames> ServedFile::Symbolize(std::span<const uint64_t> addresses) {
  if (!namer_) {
    Dwarf* dwarf = DwarfImage().dwarf();
    if (dwarf && shared_image_ && shared_image_->dwarf()) {
      dwarf_setalt(dwarf, shared_image_->dwarf());
    }
    namer_ = std::make_unique<AddressNamer>(elf_, dwarf);
  }
  std::vector<SourceFrames> frames;
  frames.reserve(addresses.size());
  for (const uint64_t address : addresses) frames.push_back(namer_->FramesAt(address));
  return frames;
}

void ServedFile::ReleasePages() const {
  for (const ElfImage* image : {&elf_.image(), elf_.debug_image()}) {
    if (image != nullptr) image->ReleasePages();
  }
}

const ElfImage& ServedFile::DwarfImage() const {
  return elf_.debug_image() ? *elf_.debug_image() : elf_.image();
}

}  // namespace profd
