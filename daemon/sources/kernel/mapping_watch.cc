#include "daemon/sources/kernel/mapping_watch.h"

#include <algorithm>

namespace profd {

void MappingWatch::Poll() {
  const std::lock_guard lock(mutex_);
  ReadRings();
}

std::set<pid_t> MappingWatch::TakeNews() {
  const std::lock_guard lock(mutex_);
  return std::exchange(news_, {});
}

void MappingWatch::ReadRings() {
  ReportsByProcess reports;
  if (!source_->Read(reports)) has_lost_reports_ = true;
  for (auto& [pid, report] : reports) {
    auto& queue = waiting_[pid];
    const auto place = std::ranges::upper_bound(queue, report.time, {}, &MappingReport::time);
    queue.insert(place, std::move(report));
    news_.insert(pid);
  }
}

std::vector<MappingReport> MappingWatch::Take(pid_t pid) {
  const std::lock_guard lock(mutex_);
  ReadRings();
  const auto found = waiting_.find(pid);
  if (found == waiting_.end()) return {};
  auto& queue = found->second;
  const auto exec = std::ranges::find_if(queue, &MappingReport::is_exec);
  std::vector<MappingReport> taken(queue.begin(), exec);
  queue.erase(queue.begin(), exec);
  return taken;
}

bool MappingWatch::PassExec(pid_t pid, int64_t time) {
  const std::lock_guard lock(mutex_);
  ReadRings();
  auto& queue = waiting_[pid];
  const auto last = std::find_if(queue.rbegin(), queue.rend(), [time](const MappingReport& report) {
    return report.is_exec && report.time <= time;
  });
  if (last == queue.rend()) return false;
  queue.erase(queue.begin(), last.base());
  return true;
}

void MappingWatch::Forget(pid_t pid, int64_t time) {
  const std::lock_guard lock(mutex_);
  ReadRings();
  Drop(pid, time);
}

void MappingWatch::Drop(pid_t pid, int64_t time) {
  auto& queue = waiting_[pid];
  std::erase_if(queue, [time](const MappingReport& report) { return report.time <= time; });
  if (queue.empty()) waiting_.erase(pid);
}

void MappingWatch::Expire(int64_t time) {
  const std::lock_guard lock(mutex_);
  for (auto next = waiting_.begin(); next != waiting_.end();) Drop((next++)->first, time);
}

}  // namespace profd
