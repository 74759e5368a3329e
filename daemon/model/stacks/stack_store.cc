#include "daemon/model/stacks/stack_store.h"

#include <algorithm>
#include <vector>

#include "daemon/base/log.h"
#include "daemon/model/count_kinds.h"
#include "daemon/model/stacks/file_names.h"

namespace profd {
namespace {

constexpr size_t kBytesPerCode = 512;
// Names beyond this are fetched by the report.
constexpr size_t kMaxPrefetchedBytes = size_t{64} << 20;
constexpr FrameId kFramesPerPrefetch = 16384;

}  // namespace

StackStore::StackStore(const std::shared_ptr<RecordingBudget>& budget) {
  for (const CountKindSpec& spec : kCountKinds) {
    allowances_.emplace_back(MemoryCharge(budget, spec.account));
  }
}

CodeId StackStore::AddCode(Code code, count_kind kind) {
  const std::lock_guard lock(codes_mutex_);
  const auto [entry, is_new] = code_ids_.try_emplace(
      {code.path, code.file.get(), code.process, code.function}, codes_.size());
  if (is_new) {
    allowance(kind).Spend(kBytesPerCode + 2 * (code.path.size() + code.function.name.size()));
    if (code.file) code.names = std::make_shared<FileNames>(code.file);
    codes_.Append(std::move(code));
  }
  return entry->second;
}

std::optional<CodeId> StackStore::FindCode(const Code& code) {
  const std::lock_guard lock(codes_mutex_);
  const auto found = code_ids_.find({code.path, code.file.get(), code.process, code.function});
  return found == code_ids_.end() ? std::nullopt : std::optional(found->second);
}

uint32_t StackStore::frames_to_prefetch() const {
  const FrameId prefetched = prefetched_frames_;
  return prefetched_bytes_ < kMaxPrefetchedBytes ? tree.frame_count() - prefetched : 0;
}

void StackStore::PrefetchNames() {
  const FrameId known = tree.frame_count();
  FrameId first = prefetched_frames_;
  while (first < known && prefetched_bytes_ < kMaxPrefetchedBytes) {
    const FrameId end = std::min(known, first + kFramesPerPrefetch);
    if (!prefetched_frames_.compare_exchange_strong(first, end)) continue;
    std::map<CodeId, std::vector<uint64_t>> wanted;
    for (; first < end; first++) {
      const Frame& frame = tree.frame(first);
      if (frame.kind == FrameKind::kNative) wanted[frame.code].push_back(frame.offset);
    }
    for (const auto& [id, offsets] : wanted) {
      FileNames* names = code(id).names.get();
      if (names == nullptr) continue;
      const size_t before = names->bytes();
      try {
        names->Fetch(offsets);
      } catch (const Error& error) {
        LogDebug("no names yet for " + code(id).path + ": " + error.what());
      }
      prefetched_bytes_ += names->bytes() - before;
    }
  }
}

}  // namespace profd
