#include "daemon/model/stacks/file_names.h"

#include <algorithm>

#include "profile/warning_codes.h"

namespace profd {
namespace {

// Bounds the answers that are in memory at once, and lets others have a turn with the worker.
constexpr size_t kPlacesPerFetch = 4096;
constexpr size_t kBytesPerNameEntry = 64;

void AddIfNew(std::vector<Caveat>& caveats, const Caveat& caveat) {
  if (std::ranges::count(caveats, caveat) == 0) caveats.push_back(caveat);
}

}  // namespace

uint64_t FileNames::ElfAddressOf(uint64_t offset) const {
  const std::vector<Segment>& segments = file_->summary().code_segments;
  const auto holder = std::ranges::find_if(segments, [offset](const Segment& segment) {
    return offset - segment.file_offset < segment.size;
  });
  return holder == segments.end() ? offset : offset - holder->file_offset + holder->address;
}

void FileNames::Fetch(std::span<const uint64_t> offsets) {
  std::vector<uint64_t> missing;
  {
    const std::lock_guard lock(mutex_);
    for (const uint64_t offset : offsets) {
      if (!places_.contains(offset)) missing.push_back(offset);
    }
  }
  if (missing.empty()) return;
  if (!file_->ReadSummary()) throw Error(file_->SummaryFailure());
  std::ranges::sort(missing);
  const std::string missing_debug_file = file_->MissingDebugFile();
  for (std::span rest(missing); !rest.empty();) {
    const std::span batch = rest.first(std::min(rest.size(), kPlacesPerFetch));
    rest = rest.subspan(batch.size());
    std::vector<uint64_t> addresses;
    for (const uint64_t offset : batch) addresses.push_back(ElfAddressOf(offset));
    const std::vector<SourceFrames> names = file_->Symbolize(addresses);
    const std::vector<Caveat> caveats = file_->Caveats();

    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < batch.size(); i++) Keep(batch[i], names[i]);
    if (missing_debug_file_.empty()) missing_debug_file_ = missing_debug_file;
    for (const Caveat& caveat : caveats) {
      if (caveat.code == warning_code::kDebugInfoMissing) AddIfNew(debug_info_problems_, caveat);
    }
  }
}

void FileNames::Keep(uint64_t offset, const SourceFrames& frames) {
  const LineRange range{static_cast<uint32_t>(lines_.size()), static_cast<uint32_t>(frames.size())};
  if (!places_.try_emplace(offset, range).second) return;
  for (const SourceFrame& frame : frames) {
    const std::string* name = KeepText(frame.function);
    const std::string* file = KeepText(frame.function_file);
    const auto [function, is_new] =
        functions_.try_emplace({name, file, frame.function_line, frame.folded_with.size()});
    if (is_new) {
      function->second = {name, file, frame.function_line, frame.folded_with};
      bytes_ += 2 * kBytesPerNameEntry;
      for (const std::string& other : frame.folded_with)
        bytes_ += sizeof(std::string) + other.size();
    }
    lines_.push_back({&function->second, KeepText(frame.file), frame.line});
    bytes_ += kBytesPerNameEntry;
  }
}

const std::string* FileNames::KeepText(const std::string& text) {
  const auto [kept, is_new] = texts_.insert(text);
  if (is_new) bytes_ += kBytesPerNameEntry + text.size();
  return &*kept;
}

std::vector<FileNames::NamedLine> FileNames::At(uint64_t offset) const {
  const std::lock_guard lock(mutex_);
  const auto place = places_.find(offset);
  if (place == places_.end()) return {};
  const auto first = lines_.begin() + place->second.first;
  return {first, first + place->second.count};
}

void FileNames::ForgetIfOutdated() {
  if (const std::lock_guard lock(mutex_); missing_debug_file_.empty()) return;
  const std::string missing_now = file_->MissingDebugFile();
  const std::lock_guard lock(mutex_);
  if (missing_now == missing_debug_file_) return;
  places_.clear();
  lines_.clear();
  debug_info_problems_.clear();
  missing_debug_file_.clear();
}

std::vector<Caveat> FileNames::Caveats() const {
  std::vector<Caveat> caveats = file_->Caveats();
  const std::lock_guard lock(mutex_);
  for (const Caveat& caveat : debug_info_problems_) AddIfNew(caveats, caveat);
  return caveats;
}

}  // namespace profd
