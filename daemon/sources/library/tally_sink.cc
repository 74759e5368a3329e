#include "daemon/sources/library/tally_sink.h"

#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "common/clock.h"
#include "daemon/base/proc.h"
#include "daemon/model/heap/uncounted.h"
#include "profile/warning_codes.h"

namespace profd {

TallySink::TallySink(TracedProcess& traced, ThreadRenames& renames)
    : tally_(traced.tally),
      interner_(traced),
      pid_(traced.process.pid),
      renames_(renames),
      in_other_namespace_(PidNamespace(pid_) != PidNamespace(getpid())) {}

void TallySink::WatchRenames(uint64_t region) {
  watch_ = renames_.Watch(pid_, region + offsetof(channel::Header, stamp));
}

std::vector<ChannelRename> TallySink::TakeRenames() {
  const ThreadRenames::News news = renames_.Take(pid_, watch_);
  if (news.lost) {
    tally_.Note({warning_code::kThreadNamesLost, Caveat::kAllocations, Caveat::Effect::kNone,
                 "threads were renamed too fast to follow, so some allocations are under a "
                 "thread's earlier name"});
  }
  const auto text = [](const char* name) {
    return std::string_view(name, strnlen(name, PROFD_NAME_BYTES));
  };
  std::vector<ChannelRename> renames;
  for (const thread_rename& rename : news.renames) {
    const auto tid = static_cast<int32_t>(rename.tid);
    const auto own_tid = static_cast<int32_t>(rename.own_tid);
    if (in_other_namespace_) our_ids_[own_tid] = tid;
    tally_.NameThreadBeforeRename(tid, text(rename.old_name));
    renames.push_back({rename.stamp, own_tid, tally_.InternThread(tid, text(rename.new_name))});
  }
  return renames;
}

void TallySink::NoteThread(int32_t tid) {
  // A program that starts threads without pause must not keep us in /proc.
  constexpr int64_t kShortestInterval = 2 * kMillisecond;
  if (in_other_namespace_ && !our_ids_.contains(tid) && Now() - named_at_ > kShortestInterval) {
    NameThreads();
  }
}

void TallySink::NameThreads() {
  for (const pid_t thread : ListThreads(pid_)) {
    const std::string name = ReadProcessName(thread);
    if (!name.empty()) tally_.NameThread(thread, name);
    if (!in_other_namespace_) continue;
    const std::string ids = StatusField(thread, "NSpid");
    our_ids_[static_cast<int32_t>(std::strtol(&ids[ids.rfind('\t') + 1], nullptr, 10))] = thread;
  }
  named_at_ = Now();
}

pid_t TallySink::OurId(int32_t tid) const {
  const auto found = our_ids_.find(tid);
  return found == our_ids_.end() ? tid : found->second;
}

void TallySink::Count(ThreadKey thread, StackId stack, int64_t calls, int64_t bytes) {
  tally_.Count(COUNT_ALLOCATIONS, OurId(thread), stack,
               {static_cast<uint64_t>(calls), static_cast<uint64_t>(bytes)});
}

void TallySink::NoteLosses(const ChannelLosses& losses) {
  constexpr auto kPartial = Caveat::Effect::kPartial;
  if (losses.events > 0) {
    tally_.Note({warning_code::kHeapEventsLost, Caveat::kLedger, kPartial,
                 "the in-process library had to drop heap events; calls and bytes are right, but "
                 "what is in use is not"});
  }
  if (losses.children > 0) {
    tally_.Note({warning_code::kAllocationsMissed, Caveat::kHeap, kPartial,
                 "some allocations were missed: a forked child could not start the library"});
  }
  if (losses.uncounted) {
    tally_.Note({warning_code::kAllocatorFunctionUnknown, Caveat::kHeap, kPartial,
                 UncountedCallsText(*losses.uncounted)});
  }
  if (losses.corrupt) {
    tally_.Note({warning_code::kSharedMemoryOverwritten, Caveat::kHeap, kPartial,
                 "the process overwrote the memory that it shares with profd, so heap events were "
                 "lost"});
  }
}

}  // namespace profd
