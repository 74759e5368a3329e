#include "daemon/sources/kernel/mapping_watch.h"

#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ctime>

#include "bpf/shared.h"
#include "daemon/sources/kernel/perf_event.h"

namespace profd {
namespace {

constexpr size_t kWatchRingBytes = size_t{256} << 10;
constexpr size_t kMaxWatchEvents = 2048;

// PERF_RECORD_MMAP2, which the path and the time follow. PERF_RECORD_COMM begins alike.
struct MmapRecord {
  perf_event_header header;
  uint32_t pid, tid;
  uint64_t address, length, file_offset;
  uint32_t major, minor;
  uint64_t inode, inode_generation;
  uint32_t protection, flags;
};

perf_event_attr WatchAttributes() {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.mmap = 1;
  attributes.mmap2 = 1;
  attributes.comm = 1;
  attributes.comm_exec = 1;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

std::string TakeRingBytes(std::byte* pages) {
  auto* control = reinterpret_cast<perf_event_mmap_page*>(pages);
  const char* data = reinterpret_cast<const char*>(pages) + PROFD_PAGE_BYTES;
  const uint64_t head = std::atomic_ref(control->data_head).load();
  const size_t start = control->data_tail % kWatchRingBytes;
  const size_t size = head - control->data_tail;
  std::string bytes(data + start, std::min(size, kWatchRingBytes - start));
  bytes.append(data, size - bytes.size());
  std::atomic_ref(control->data_tail).store(head);
  return bytes;
}

using ReportsByProcess = std::vector<std::pair<pid_t, MappingReport>>;

// False if the kernel says that some were lost.
bool ParseReports(std::string_view bytes, ReportsByProcess& reports) {
  bool whole = true;
  while (!bytes.empty()) {
    MmapRecord record{};
    std::memcpy(&record, bytes.data(), std::min(sizeof(record), bytes.size()));
    MappingReport report;
    std::memcpy(&report.time, &bytes[record.header.size - sizeof(int64_t)], sizeof(int64_t));
    if (record.header.type == PERF_RECORD_MMAP2) {
      report.code = {record.address,
                     record.address + record.length,
                     record.file_offset,
                     record.inode,
                     WithoutDeletedMark(&bytes[sizeof(record)]),
                     makedev(record.major, record.minor)};
      reports.emplace_back(record.pid, std::move(report));
    } else if (record.header.type == PERF_RECORD_COMM &&
               (record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
      report.is_exec = true;
      reports.emplace_back(record.pid, std::move(report));
    }
    whole &= record.header.type != PERF_RECORD_LOST;
    bytes.remove_prefix(record.header.size);
  }
  return whole;
}

}  // namespace

void MappingWatch::Watch(pid_t pid, bool with_children) {
  perf_event_attr attributes = WatchAttributes();
  attributes.inherit = 1;
  attributes.inherit_thread = with_children ? 0 : 1;
  for (const pid_t thread : ListThreads(pid)) {
    for (int cpu = 0; cpu < CpuCount(); cpu++) {
      UniqueFd event = OpenPerfEvent(attributes, thread, cpu);
      const std::lock_guard lock(mutex_);
      if (events_.size() >= kMaxWatchEvents) return;
      Keep(std::move(event), cpu);
    }
  }
}

void MappingWatch::WatchScope(const UniqueFd& cgroup) {
  const std::lock_guard lock(mutex_);
  ReadRings();
  rings_.clear();
  events_.clear();
  for (int cpu = 0; cpu < CpuCount(); cpu++) {
    Keep(cgroup ? OpenCgroupPerfEvent(WatchAttributes(), cgroup, cpu)
                : OpenPerfEvent(WatchAttributes(), -1, cpu),
         cpu);
  }
}

void MappingWatch::Keep(UniqueFd event, int cpu) {
  if (!event) return;
  if (const auto ring = rings_.find(cpu); ring != rings_.end()) {
    ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->second.event);
  } else {
    rings_[cpu] = {event.get(), MapSharedPages(event.get(), 0, PROFD_PAGE_BYTES + kWatchRingBytes,
                                               PROT_READ | PROT_WRITE)};
  }
  events_.push_back(std::move(event));
}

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
  for (auto& [cpu, ring] : rings_) {
    if (!ParseReports(TakeRingBytes(ring.pages.get()), reports)) has_lost_reports_ = true;
  }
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
