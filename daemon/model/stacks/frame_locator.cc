#include "daemon/model/stacks/frame_locator.h"

#include <algorithm>

#include "common/clock.h"
#include "daemon/model/word_size.h"

namespace profd {
namespace {

// A walk by frame pointers can give garbage, which is not worth a scan of /proc each time.
constexpr int64_t kPauseAfterFruitlessScan = 100 * kMillisecond;

}  // namespace

bool FrameLocator::BeginStack(int64_t time, count_kind kind) {
  time_ = time;
  kind_ = kind;
  traced_.ReadMappingReportsUpTo(time);
  const uint64_t edits = traced_.space.edits();
  if (edits == edits_ && valid_from_ <= time && time < valid_until_) return true;
  last_ = {};
  ranges_.clear();
  valid_from_ = INT64_MIN;
  valid_until_ = INT64_MAX;
  edits_ = edits;
  return false;
}

FrameLocator::Range FrameLocator::RangeOf(uint64_t address) {
  const auto next = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
  if (next != ranges_.begin() && address - std::prev(next)->start < std::prev(next)->size) {
    return *std::prev(next);
  }
  std::optional<Placement> placement = traced_.space.Place(address, time_);
  if (!placement) {
    traced_.ReadMappingReports();
    placement = traced_.space.Place(address, time_);
  }
  // Reports can be lost, so unmapped code may have been replaced by code that only /proc shows.
  const bool is_sure = placement && placement->mapping.live;
  if (!is_sure && traced_.scanned_at() <= time_ &&
      (placement || time_ - fruitless_scan_at_ > kPauseAfterFruitlessScan)) {
    traced_.Rescan();
    placement = traced_.space.Place(address, time_);
    if (!placement) fruitless_scan_at_ = Now();
  }
  if (!placement) {
    valid_until_ = INT64_MIN;
    return {.first = Frame::Of(Marker::kUnmapped)};
  }
  valid_from_ = std::max(valid_from_, placement->from);
  valid_until_ = std::min(valid_until_, placement->until);
  if (!placement->mapping.live) valid_until_ = std::min(valid_until_, traced_.scanned_at());
  const Range range = Describe(*placement);
  return *ranges_.insert(std::ranges::upper_bound(ranges_, range.start, {}, &Range::start), range);
}

FrameLocator::Range FrameLocator::Describe(const Placement& placement) {
  const Mapping& mapping = placement.mapping;
  Range range{placement.start, placement.end - placement.start};
  if (traced_.interpreter.StubShapeOf(mapping) != 0 && traced_.interpreter.ForFrames()) {
    range.first = Frame::Of(Marker::kScriptStub);
    return range;
  }
  if (mapping.IsGenerated()) {
    const CodeId code = traced_.stacks->AddCode({.process = traced_.id}, kind_);
    range.first = {range.start, code, FrameKind::kJit};
    range.has_offsets = true;
    return range;
  }
  Code code{mapping.path, mapping.file ? mapping.file : mapping.unread_file, mapping.open_failure};
  // The only vDSO that we have names for is the 64-bit one.
  if (mapping.inode == 0 && mapping.end <= uint64_t{1} << 32 && Is32BitProgram(traced_)) {
    code.file.reset();
  }
  range.has_offsets = code.file != nullptr;
  range.first = {range.has_offsets ? range.start - mapping.file_start : 0,
                 traced_.stacks->AddCode(std::move(code), kind_), FrameKind::kNative};
  return range;
}

}  // namespace profd
