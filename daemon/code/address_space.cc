#include "daemon/code/address_space.h"

#include <fcntl.h>

#include <algorithm>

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

UniqueFd OpenRoot(pid_t pid) {
  return UniqueFd(open(ProcPath(pid, "root").c_str(), O_PATH | O_CLOEXEC));
}

}  // namespace

const Mapping* FindMapping(std::span<const Mapping> history, uint64_t address, int64_t time) {
  const Mapping* found = nullptr;
  for (const Mapping& mapping : history) {
    if (mapping.Contains(address) && (found == nullptr || mapping.since <= time)) found = &mapping;
  }
  return found;
}

void AddressSpace::Add(const MappedCode& code, int64_t time) {
  const std::lock_guard lock(mutex_);
  AddLocked(code, time, /*reported=*/true);
}

void AddressSpace::AddLocked(const MappedCode& code, int64_t time, bool reported) {
  const auto latest = std::find_if(history_.rbegin(), history_.rend(),
                                   [&](const Mapping& old) { return Overlaps(old, code); });
  Mapping* same = latest != history_.rend() && IsPartOf(code, *latest) ? &*latest : nullptr;
  if (same != nullptr && same->live && same->start <= code.start && code.end <= same->end) {
    // A scan may find a mapping just before its report is read, and can only guess its time.
    const bool whole = same->start == code.start && same->end == code.end;
    if (reported && whole && !std::exchange(same->reported, true)) same->since = time;
    return;
  }

  version_++;
  for (Mapping& old : history_) old.live &= !Overlaps(old, code);
  // A file that was unmapped may have been rewritten since, under the same inode.
  std::shared_ptr<CodeFile> file = files_.Open(pid_, code, Root());
  if (same != nullptr && (!file || file == same->file)) {
    same->start = std::min(same->start, code.start);
    same->end = std::max(same->end, code.end);
    same->live = true;
    return;
  }
  const uint64_t bias = BiasOf(file.get(), code);
  history_.push_back(
      {code.start, code.end, bias, code.inode, PathOf(code), std::move(file), time, reported});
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

void AddressSpace::Replace(std::span<const MappedCode> present, int64_t unmapped_at) {
  const std::lock_guard lock(mutex_);
  for (Mapping& old : history_) {
    const auto continues = [&](const MappedCode& code) { return IsPartOf(code, old); };
    if (!old.live || std::ranges::any_of(present, continues)) continue;
    old.live = false;
    version_++;
  }
  for (const MappedCode& code : present) AddLocked(code, unmapped_at, /*reported=*/false);
}

void AddressSpace::Insert(Mapping mapping) {
  const std::lock_guard lock(mutex_);
  history_.push_back(std::move(mapping));
  version_++;
}

void AddressSpace::Inherit(const AddressSpace& parent, int64_t forked_at) {
  const std::scoped_lock lock(mutex_, parent.mutex_);
  // A container's first process changes its root after we have first seen it.
  UniqueFd present = OpenRoot(parent.pid_);
  root_ = present ? std::make_shared<UniqueFd>(std::move(present)) : parent.root_;
  for (const Mapping& mapping : parent.history_) {
    if (mapping.since <= forked_at) history_.push_back(mapping);
  }
  version_++;
}

std::optional<Mapping> AddressSpace::Find(uint64_t address, int64_t time) const {
  const std::lock_guard lock(mutex_);
  const Mapping* found = FindMapping(history_, address, time);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::vector<Mapping> AddressSpace::History() const {
  const std::lock_guard lock(mutex_);
  return history_;
}

std::vector<Mapping> AddressSpace::Live() const {
  std::vector<Mapping> live = History();
  std::erase_if(live, [](const Mapping& mapping) { return !mapping.live; });
  std::ranges::sort(live, {}, &Mapping::start);
  return live;
}

bool AddressSpace::HasGeneratedCode() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(history_, &Mapping::IsGenerated);
}

uint64_t AddressSpace::version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

}  // namespace profd
