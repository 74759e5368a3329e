#include "daemon/model/code/address_space.h"

#include <fcntl.h>

#include <algorithm>

#include "daemon/model/code/moved_code.h"

namespace profd {
namespace {

bool Overlaps(const Mapping& mapping, const MappedCode& code) {
  return mapping.start < code.end && code.start < mapping.end;
}

uint64_t BiasOf(const CodeFile* file, const MappedCode& code) {
  const uint64_t file_start = code.start - code.file_offset;
  if (file == nullptr) return file_start;
  for (const Segment& segment : file->summary().code_segments) {
    if (segment.file_offset < code.file_offset + (code.end - code.start) &&
        code.file_offset < segment.file_offset + segment.size) {
      return file_start + segment.file_offset - segment.address;
    }
  }
  return file_start;
}

// The kernel has several names for memory without a file, and none is worth keeping.
std::string PathOf(const MappedCode& code) {
  return code.inode != 0 || code.path == "[vdso]" ? code.path : "";
}

// Mappings are split and joined as their protection changes.
bool IsPartOf(const MappedCode& code, const Mapping& mapping) {
  if (!Overlaps(mapping, code) || mapping.inode != code.inode) return false;
  if (code.inode == 0) return mapping.path == PathOf(code);
  return mapping.bias == BiasOf(mapping.file.get(), code);
}

bool Covers(const Mapping& mapping, const MappedCode& code) {
  return mapping.start <= code.start && code.end <= mapping.end;
}

// If the file could not be opened this time, its inode has to do.
bool HasSameFile(const Mapping& known, const Mapping& found) {
  if (!found.file && !found.unread_file) return known.device == found.device;
  return known.file == found.file && known.unread_file == found.unread_file;
}

void Extend(Mapping& mapping, const MappedCode& code) {
  mapping.start = std::min(mapping.start, code.start);
  mapping.end = std::max(mapping.end, code.end);
  mapping.device = code.device;
}

// The executable mappings, less the parts that are moved code.
std::vector<MappedCode> CodeInPlace(std::span<const MappedCode> mappings,
                                    std::span<const MovedCode> moved) {
  std::vector<MappedCode> found;
  for (const MappedCode& mapping : mappings) {
    if (!mapping.executable) continue;
    MappedCode rest = mapping;
    for (const auto& [copy, file] : moved) {
      if (copy.start < rest.start || rest.end < copy.end) continue;
      if (rest.start < copy.start) found.emplace_back(rest).end = copy.start;
      rest.file_offset += copy.end - rest.start;
      rest.start = copy.end;
    }
    if (rest.start < rest.end) found.push_back(std::move(rest));
  }
  return found;
}

}  // namespace

void AddressSpace::Add(const MappedCode& code, int64_t time) {
  const std::lock_guard lock(mutex_);
  AddReported(code, time);
}

void AddressSpace::AddReported(const MappedCode& code, int64_t time) {
  edits_++;
  ArchiveEnded();
  Mapping found = Describe(code);
  const auto is_same = [&](const Mapping& old) {
    return IsPartOf(code, old) && HasSameFile(old, found);
  };
  for (Mapping& ahead : history_) {
    if (ahead.scanned_at <= time || !Overlaps(ahead, code)) continue;
    if (!is_same(ahead)) {
      // This code came and went before the scan, so what the scan saw came later than we guessed.
      if (!ahead.moved) ahead.since = ahead.scanned_at;
    } else if (ahead.start == code.start && ahead.end <= code.end) {
      // If a file begins with its code, as on arm64, it is mapped whole and then cut to size.
      ahead.since = time;
      ahead.scanned_at = 0;
    }
  }
  const bool is_news = time > scan_began_;
  Mapping* previous = Latest(code, time);
  const bool may_be_copy = !found.file || found.file->summary().code_segments.empty();
  if (previous != nullptr && previous->moved && may_be_copy && !is_news) return;
  const bool continues = previous != nullptr && is_same(*previous);
  if (continues && (previous->live || !is_news) && Covers(*previous, code)) return;

  version_++;
  if (is_news) EndOverlapping(code);
  if (continues) {
    Extend(*previous, code);
    previous->live |= is_news && !previous->in_doubt;
    return;
  }
  found.since = time;
  found.in_doubt = is_news && may_be_copy && previous != nullptr && previous->file;
  // What is not live makes the first stack through it ask for a scan.
  found.live = is_news && !found.in_doubt;
  history_.push_back(std::move(found));
}

void AddressSpace::AddScanned(const MappedCode& code, int64_t unmapped_at,
                              std::shared_ptr<CodeFile> copy_of) {
  const bool moved = copy_of != nullptr;
  if (moved) {
    std::erase_if(history_,
                  [&](const Mapping& old) { return old.in_doubt && Overlaps(old, code); });
  }
  Mapping* previous = Latest(code, INT64_MAX);
  const bool may_continue = previous != nullptr && IsPartOf(code, *previous);
  if (may_continue && previous->live && previous->device == code.device &&
      previous->moved >= moved && Covers(*previous, code)) {
    return;
  }
  version_++;
  // A file that was unmapped may have been rewritten since, under the same inode.
  Mapping found = Describe(code, std::move(copy_of));
  EndOverlapping(code);
  if (may_continue && HasSameFile(*previous, found)) {
    Extend(*previous, code);
    previous->live = true;
    previous->moved |= moved;
    previous->in_doubt = false;
    return;
  }
  // An unmapping from before the previous code came says nothing of when that went.
  found.since = previous == nullptr || previous->since < unmapped_at ? unmapped_at : scan_ended_;
  found.scanned_at = scan_ended_;
  found.moved = moved;
  history_.push_back(std::move(found));
}

Mapping* AddressSpace::Latest(const MappedCode& code, int64_t until) {
  Mapping* latest = nullptr;
  for (Mapping& old : history_) {
    if (Overlaps(old, code) && old.since <= until && (!latest || old.since >= latest->since)) {
      latest = &old;
    }
  }
  return latest;
}

Mapping AddressSpace::Describe(const MappedCode& code, std::shared_ptr<CodeFile> file) {
  Mapping mapping{.start = code.start,
                  .end = code.end,
                  .inode = code.inode,
                  .path = PathOf(code),
                  .device = code.device,
                  .file_start = code.start - code.file_offset};
  try {
    if (!file) file = files_.Open(pid_, code, Root(), reader_);
  } catch (const Error& error) {
    mapping.open_failure = error.what();
  }
  // Under a second name, or a new root, it is still one file, and must get each probe only once.
  const auto known = std::ranges::find_if(history_, [&](const Mapping& old) {
    return file && old.file && old.file->identity() == file->identity();
  });
  if (known != history_.end()) file = known->file;
  has_unread_files_ |= file && !file->ReadSummary();
  (file && !file->has_summary() ? mapping.unread_file : mapping.file) = std::move(file);
  mapping.bias = BiasOf(mapping.file.get(), code);
  return mapping;
}

void AddressSpace::EndOverlapping(const MappedCode& code) {
  for (Mapping& old : history_) old.live &= !Overlaps(old, code);
}

void AddressSpace::ArchiveEnded() {
  constexpr ptrdiff_t kKeptEnded = 32;
  std::vector<int64_t> times;
  for (const Mapping& old : history_) {
    if (!old.live) times.push_back(old.since);
  }
  if (std::ssize(times) <= 2 * kKeptEnded) return;
  const auto last_archived = times.end() - kKeptEnded;
  std::ranges::nth_element(times, last_archived);
  const auto archived = std::stable_partition(
      history_.begin(), history_.end(),
      [&](const Mapping& old) { return old.live || old.since > *last_archived; });
  for (auto old = archived; old != history_.end(); ++old) past_.Add(std::move(*old));
  history_.erase(archived, history_.end());
}

void AddressSpace::RetryUnreadFiles() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_unread_files_, false)) return;
  for (Mapping& mapping : history_) {
    if (!mapping.unread_file) continue;
    if (!mapping.unread_file->ReadSummary()) {
      has_unread_files_ = true;
      continue;
    }
    mapping.file = std::move(mapping.unread_file);
    mapping.bias = BiasOf(mapping.file.get(),
                          {mapping.start, mapping.end, mapping.start - mapping.file_start});
    version_++;
  }
}

int AddressSpace::Root() {
  if (!std::exchange(sought_root_, true)) {
    UniqueFd own = OpenRoot(pid_);
    if (own) root_ = std::make_shared<UniqueFd>(std::move(own));
  }
  return root_ ? root_->get() : -1;
}

void AddressSpace::InheritRoot(const AddressSpace& previous) {
  const std::scoped_lock lock(mutex_, previous.mutex_);
  root_ = previous.root_;
}

void AddressSpace::ForgetRoot() {
  const std::lock_guard lock(mutex_);
  root_.reset();
  sought_root_ = true;
}

std::vector<Mapping> AddressSpace::Replace(std::span<const MappedCode> mappings, int64_t scan_began,
                                           int64_t unmapped_at,
                                           std::span<const MappingReport> reports) {
  const std::lock_guard lock(mutex_);
  edits_++;
  ArchiveEnded();
  scan_began_ = scan_began;
  scan_ended_ = Now();
  const std::vector<MovedCode> moved = FindMovedCode(
      LiveThread(pid_), mappings, [this](const MappedCode& code) { return Describe(code).file; });
  const std::vector<MappedCode> in_place = CodeInPlace(mappings, moved);
  for (Mapping& old : history_) {
    const auto continues = [&](const MappedCode& code) { return IsPartOf(code, old); };
    if (!old.live || std::ranges::any_of(in_place, continues) ||
        std::ranges::any_of(moved, continues, &MovedCode::code)) {
      continue;
    }
    old.live = false;
    version_++;
  }
  for (const auto& [code, file] : moved) AddScanned(code, unmapped_at, file);
  for (const MappedCode& code : in_place) AddScanned(code, unmapped_at, nullptr);
  std::vector<Mapping> scanned = LiveLocked();
  for (const MappingReport& report : reports) AddReported(report.code, report.time);
  return scanned;
}

void AddressSpace::Inherit(const AddressSpace& parent, int64_t forked_at) {
  const std::scoped_lock lock(mutex_, parent.mutex_);
  // A container's first process changes its root after we have first seen it.
  UniqueFd present = OpenRoot(parent.pid_);
  root_ = present ? std::make_shared<UniqueFd>(std::move(present)) : parent.root_;
  edits_++;
  for (Mapping& mapping : parent.past_.Until(forked_at)) past_.Add(std::move(mapping));
  for (const Mapping& mapping : parent.history_) {
    if (mapping.since <= forked_at) history_.emplace_back(mapping).scanned_at = 0;
  }
  has_unread_files_ = parent.has_unread_files_;
  version_++;
}

std::optional<Placement> AddressSpace::Place(uint64_t address, int64_t time) const {
  const std::lock_guard lock(mutex_);
  return past_.Place(history_, address, time);
}

std::optional<Mapping> AddressSpace::Find(uint64_t address, int64_t time) const {
  std::optional<Placement> found = Place(address, time);
  return found ? std::optional(std::move(found->mapping)) : std::nullopt;
}

std::optional<Mapping> AddressSpace::FindFile(uint32_t file_id) const {
  for (Mapping& mapping : History()) {
    if (mapping.file && mapping.file->id() == file_id) return std::move(mapping);
  }
  return std::nullopt;
}

std::vector<Mapping> AddressSpace::History() const {
  const std::lock_guard lock(mutex_);
  std::vector<Mapping> all = past_.Until(INT64_MAX);
  all.insert(all.end(), history_.begin(), history_.end());
  return all;
}

std::vector<Mapping> AddressSpace::Live() const {
  const std::lock_guard lock(mutex_);
  return LiveLocked();
}

std::vector<Mapping> AddressSpace::LiveLocked() const {
  std::vector<Mapping> live;
  std::ranges::copy_if(history_, std::back_inserter(live), &Mapping::live);
  std::ranges::sort(live, {}, &Mapping::start);
  return live;
}

bool AddressSpace::HasGeneratedCode() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(history_, &Mapping::IsGenerated);
}

}  // namespace profd
