#include "daemon/sources/kernel/thread_renames.h"

#include <bpf/bpf.h>

#include <utility>

namespace profd {

void ThreadRenames::Bind(int watches, int queue) {
  watches_ = BpfMap<uint32_t, rename_watch>(watches);
  queue_ = queue;
}

uint64_t ThreadRenames::Watch(pid_t pid, uint64_t stamp_address) {
  const std::lock_guard lock(mutex_);
  EmptyQueue();
  watched_[pid] = {++last_watch_, {.lost = queue_ >= 0 && !watches_.Set(pid, {stamp_address})}};
  return last_watch_;
}

void ThreadRenames::Forget(pid_t pid, uint64_t watch) {
  const std::lock_guard lock(mutex_);
  const auto found = watched_.find(pid);
  if (found == watched_.end() || found->second.number != watch) return;
  watched_.erase(found);
  watches_.Erase(pid);
}

ThreadRenames::News ThreadRenames::Take(pid_t pid, uint64_t watch) {
  const std::lock_guard lock(mutex_);
  EmptyQueue();
  const auto found = watched_.find(pid);
  if (found == watched_.end() || found->second.number != watch) return {};
  return std::exchange(found->second.news, {});
}

void ThreadRenames::EmptyQueue() {
  // Twice the queue's size, since a process can fill it as fast as we empty it.
  constexpr size_t kMostAtOnce = 2 * PROFD_MAX_RENAMES;
  size_t taken = 0;
  for (thread_rename rename{};
       taken < kMostAtOnce && bpf_map_lookup_and_delete_elem(queue_, nullptr, &rename) == 0;
       ++taken) {
    const auto found = watched_.find(rename.pid);
    if (found == watched_.end()) continue;
    News& news = found->second.news;
    news.lost |= news.renames.size() == kMostAtOnce;
    if (news.renames.size() < kMostAtOnce) news.renames.push_back(rename);
  }
  if (taken < PROFD_MAX_RENAMES) return;
  for (auto& [pid, watched] : watched_) {
    watched.news.lost |= watches_.Find(pid).value_or(rename_watch{}).lost > 0;
  }
}

}  // namespace profd
