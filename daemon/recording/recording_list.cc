#include "daemon/recording/recording_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "common/error.h"
#include "daemon/base/proc.h"

namespace profd {
namespace {

bool MaySee(const Peer& peer, const ListedRecording& entry) {
  return !entry.info.id.empty() && (peer.is_root() || entry.owner.uid == peer.uid);
}

}  // namespace

RecordingInfo ListedRecording::DescribeFor(const Peer& peer) const {
  RecordingInfo described = info;
  if (recording) recording->Describe(described);
  if (peer.pid_namespace == owner.pid_namespace) described.pids = owner_pids;
  return described;
}

RecordingName::RecordingName(const Request& request, const Peer& peer)
    : text(request.recording), prefers_active(request.command == Command::kDetach) {
  pid_t pid = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, pid).ptr != end || pid <= 0) return;
  given_pid = pid;
  our_pid = TranslatePid(peer.pid, pid);
}

void RecordingList::Publish(Entry entry) {
  entry->info.id = fmt::format("r{}", ++last_id_);
  entries_.splice(entries_.end(), entries_, entry);
}

RecordingList::Entry RecordingList::Find(const RecordingName& name, const Peer& peer) {
  const auto is_named = [&](const ListedRecording& entry) {
    if (!MaySee(peer, entry)) return false;
    if (name.text.empty()) return entry.owner.uid == peer.uid;
    if (name.given_pid == 0) return entry.info.id == name.text;
    // A process that has exited can be identified only by the PID that was given when attaching.
    return (entry.owner.pid_namespace == peer.pid_namespace &&
            std::ranges::count(entry.owner_pids, name.given_pid) > 0) ||
           std::ranges::count(entry.info.pids, name.our_pid) > 0;
  };
  const auto preference = [&](const ListedRecording& entry) {
    return std::pair(is_named(entry), name.prefers_active && entry.is_active());
  };
  const auto found = std::ranges::max_element(entries_.rbegin(), entries_.rend(), {}, preference);
  if (found != entries_.rend() && is_named(*found)) return std::prev(found.base());
  if (name.text.empty()) throw Error("nothing has been recorded; start with `profctl attach PID`");
  throw Error(fmt::format("no recording {}{}; `profctl list` shows those there are",
                          name.given_pid != 0 ? "of process " : "", name.text));
}

std::vector<ListedRecording> RecordingList::VisibleTo(const Peer& peer) const {
  std::vector<ListedRecording> visible;
  for (const ListedRecording& entry : entries_) {
    if (MaySee(peer, entry)) visible.push_back(entry);
  }
  return visible;
}

void RecordingList::Evict() {
  struct Usage {
    size_t count = 0;
    size_t bytes = 0;
  };
  // Root's recordings have a separate limit, so that no user can evict them.
  std::map<uid_t, Usage> by_user;
  Usage all_users;
  const auto is_full = [](const Usage& usage, size_t share) {
    return usage.count >= kMaxStored / share || usage.bytes > kMaxStoredBytes / share;
  };
  std::vector<Entry> stored;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (!entry->recording) stored.push_back(entry);
  }
  std::ranges::sort(stored, std::greater(), [](auto entry) { return entry->finished_at; });
  for (const auto& entry : stored) {
    const bool is_root = entry->owner.is_root();
    Usage& own = by_user[entry->owner.uid];
    if (is_root ? is_full(own, 1) : is_full(own, kUsersSharing) || is_full(all_users, 1)) {
      entries_.erase(entry);
      continue;
    }
    const size_t bytes = entry->last_report.get()->size();
    own = {own.count + 1, own.bytes + bytes};
    if (!is_root) all_users = {all_users.count + 1, all_users.bytes + bytes};
  }
}

}  // namespace profd
