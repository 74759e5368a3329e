#include "symbolizer/worker/served_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include <algorithm>

#include "symbolizer/interpreter_symbols.h"
#include "symbolizer/probes/direct_calls.h"
#include "symbolizer/probes/planner.h"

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

// Returns the link to dwz's shared file, from either of the two sections that can name it.
DebugLink SharedLinkIn(const ElfImage& image) {
  constexpr size_t kSupplementaryHeaderBytes = 3;
  Bytes bytes = image.DebugSection(".debug_sup");
  const bool is_dwarf5 = bytes.size() > kSupplementaryHeaderBytes;
  bytes = is_dwarf5 ? bytes.subspan(kSupplementaryHeaderBytes)
                    : image.DebugSection(".gnu_debugaltlink");
  const auto name_end = std::find(bytes.begin(), bytes.end(), 0);
  // In .debug_sup, the checksum's length comes first.
  const ptrdiff_t gap = is_dwarf5 ? 2 : 1;
  if (bytes.end() - name_end < gap) return {};
  return {ToHex({name_end + gap, bytes.end()}), {bytes.begin(), name_end}};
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

// Stripping a file leaves this link in it.
DebugLink ServedFile::LinkToSharedFile() const {
  return HasDebugInfo(DwarfImage()) ? SharedLinkIn(DwarfImage()) : DebugLink();
}

bool ServedFile::OfferSharedFile(UniqueFd candidate) {
  std::unique_ptr<ElfImage> image = TryOpenImage(std::move(candidate));
  const std::string id = LinkToSharedFile().build_id;
  if (!image || (image->BuildId() != id && SharedLinkIn(*image).build_id != id)) return false;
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
                     .is_go = elf_.IsGo(),
                     .debug_link = LinkToDebugFile().name};
  summary.calls_own_allocator = summary.allocator == Allocator::kOther && CallsOwnAllocator(elf_);
  summary.interpreter_symbols = FindInterpreterSymbols(elf_);
  for (const GElf_Phdr& segment : image.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    auto& segments = (segment.p_flags & PF_X) ? summary.code_segments : summary.data_segments;
    segments.push_back({segment.p_offset, segment.p_vaddr, segment.p_filesz});
  }
  return summary;
}

UnwindTable ServedFile::UnwindTableFrom(size_t first_row) {
  std::unique_ptr<UnwindRows> rows = std::move(rows_);
  if (!rows || rows->taken() > first_row) rows = std::make_unique<UnwindRows>(elf_);
  // A worker that replaces another is asked to go on from the middle.
  while (rows->taken() < first_row) {
    if (rows->Take(std::min(kRowsPerPiece, first_row - rows->taken())).rows.empty()) break;
    elf_.LimitPages();
  }
  UnwindTable piece = rows->Take(kRowsPerPiece);
  if (piece.rows.size() == kRowsPerPiece) rows_ = std::move(rows);
  return piece;
}

SourceNames& ServedFile::names() {
  if (!names_) names_ = std::make_unique<SourceNames>(elf_, DwarfImage(), shared_image_.get());
  return *names_;
}

bool ServedFile::OfferSplitFile(uint64_t unit_id, UniqueFd candidate) {
  std::unique_ptr<ElfImage> image = TryOpenImage(std::move(candidate));
  return image && names().OfferSplitFile(unit_id, std::move(image));
}

std::vector<std::string> ServedFile::Problems() {
  std::vector<std::string> problems = names().Problems();
  const std::string shared_name = LinkToSharedFile().name;
  if (!shared_name.empty() && !shared_image_) {
    problems.push_back("the file that dwz made, " + shared_name + ", was not found");
  }
  if (!HasDebugInfo(DwarfImage()) && DwarfImage().FindSection(".stab")) {
    problems.emplace_back("stabs cannot be read; build with -gdwarf");
  }
  const ElfImage* shared = shared_image_.get();
  for (const ElfImage* image : {&elf_.image(), elf_.debug_image(), shared}) {
    if (image == nullptr) continue;
    // Another worker makes the unwind table, so this one may not have tried the section yet.
    image->DebugSection(".debug_frame");
    problems.insert(problems.end(), image->problems().begin(), image->problems().end());
  }
  return problems;
}

void ServedFile::ReleasePages() const {
  const ElfImage* shared = shared_image_.get();
  for (const ElfImage* image : {&elf_.image(), elf_.debug_image(), shared}) {
    if (image != nullptr) image->ReleasePages();
  }
}

void ServedFile::ForgetIndexes() {
  rows_.reset();
  names_.reset();
  elf_.ForgetIndexes();
  if (shared_image_) shared_image_->ForgetDecompressed();
}

uint64_t ServedFile::FileBytes() const {
  const ElfImage* debug = elf_.debug_image();
  return elf_.image().bytes().size() + (debug != nullptr ? debug->bytes().size() : 0);
}

const ElfImage& ServedFile::DwarfImage() const {
  return elf_.debug_image() ? *elf_.debug_image() : elf_.image();
}

}  // namespace profd
