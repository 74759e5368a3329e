#include "daemon/recording/recording_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "common/error.h"

namespace profd {
namespace {

bool MaySee(const Peer& peer, const ListedRecording& entry) {
  return !entry.info.id.empty() && (peer.is_root() || entry.owner.uid == peer.uid);
}

}  // namespace

RecordingInfo Describe(ListedRecording& entry, const Peer& peer) {
  if (entry.active) entry.active->Describe(entry.info);
  RecordingInfo info = entry.info;
  if (peer.pid_namespace == entry.owner.pid_namespace) info.pids = entry.owner_pids;
  return info;
}

ListedRecording& RecordingList::Find(const Request& request, const Peer& peer) {
  const std::string& name = request.recording;
  pid_t pid = 0;
  const char* end = name.data() + name.size();
  const bool is_pid = std::from_chars(name.data(), end, pid).ptr == end && pid > 0;
  const pid_t ours = is_pid ? TranslatePid(peer.pid, pid) : 0;
  const auto is_named = [&](const ListedRecording& entry) {
    if (!MaySee(peer, entry)) return false;
    if (name.empty()) return entry.owner.uid == peer.uid;
    if (!is_pid) return entry.info.id == name;
    // A process that is gone can be known only by the PID that it was given as.
    return (entry.owner.pid_namespace == peer.pid_namespace &&
            std::ranges::count(entry.owner_pids, pid) > 0) ||
           std::ranges::count(entry.info.pids, ours) > 0;
  };
  const auto preference = [&](const ListedRecording& entry) {
    return std::pair(is_named(entry), request.command == Command::kDetach && entry.active);
  };
  const auto found = std::ranges::max_element(entries_.rbegin(), entries_.rend(), {}, preference);
  if (found != entries_.rend() && is_named(*found)) return *found;
  if (name.empty()) throw Error("nothing has been recorded; start with `profctl attach PID`");
  throw Error(fmt::format("no recording {}{}; `profctl list` shows those there are",
                          is_pid ? "of process " : "", name));
}

std::vector<RecordingInfo> RecordingList::DescribeAll(const Peer& peer) {
  std::vector<RecordingInfo> described;
  for (ListedRecording& entry : entries_) {
    if (MaySee(peer, entry)) described.push_back(Describe(entry, peer));
  }
  return described;
}

void RecordingList::Evict() {
  struct Usage {
    size_t count = 0;
    size_t bytes = 0;
  };
  // Root's have room of their own, so that no user can push them out.
  std::map<uid_t, Usage> by_user;
  Usage all_users;
  const auto is_full = [](const Usage& usage, size_t share) {
    return usage.count >= kMaxStored / share || usage.bytes > kMaxStoredBytes / share;
  };
  std::vector<std::list<ListedRecording>::iterator> stored;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->finished && !entry->info.id.empty()) stored.push_back(entry);
  }
  std::ranges::sort(stored, std::greater(), [](auto entry) { return entry->finished_at; });
  for (const auto& entry : stored) {
    const bool is_root = entry->owner.is_root();
    Usage& own = by_user[entry->owner.uid];
    if (is_root ? is_full(own, 1) : is_full(own, kUsersSharing) || is_full(all_users, 1)) {
      entries_.erase(entry);
      continue;
    }
    own = {own.count + 1, own.bytes + entry->finished->size()};
    if (!is_root) all_users = {all_users.count + 1, all_users.bytes + entry->finished->size()};
  }
}

}  // namespace profd
