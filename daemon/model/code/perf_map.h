#pragma once

// The names that a JIT compiler gives its code in /tmp/perf-PID.map. The file is untrusted.

#include <sys/types.h>

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/credentials.h"
#include "common/unique_fd.h"

namespace profd {

using JitNames = std::map<uint64_t /*address*/, std::string>;

// Lines are `START SIZE name`, in hexadecimal. Later ones win, and malformed ones are skipped.
JitNames ParsePerfMap(std::string_view text, std::set<uint64_t> addresses);

// One process's file: first where it will be, and once opened, the file itself.
class PerfMap {
 public:
  static constexpr off_t kMaxBytes = off_t{128} << 20;

  // In the process's own namespaces. Nothing if it is gone, or has no /tmp.
  // The file is read with the rights of `reader`.
  static std::optional<PerfMap> Locate(pid_t pid, const Credentials& reader);

  // Notes when the program began, by Now(). A map written earlier belongs to another process.
  void NoteStart(int64_t time);
  // Likewise, a map written after the program's end belongs to another process.
  void NoteEnd(int64_t time);

  // Holds on to the file, and no longer to its directory. Nothing if there is none.
  std::optional<PerfMap> Opened() const;

  // For an opened one. Throws an Error if the file cannot be trusted.
  JitNames Read(std::set<uint64_t> addresses) const;
  std::string path() const { return "/tmp/" + name_; }

 private:
  std::shared_ptr<const UniqueFd> directory_;
  std::shared_ptr<const UniqueFd> file_;
  std::string name_;
  Credentials reader_;
  uid_t owner_ = 0;
  bool trusts_root_ = false;
  int64_t started_unix_ns_ = 0;
  int64_t ended_unix_ns_ = std::numeric_limits<int64_t>::max();
};

}  // namespace profd
