#pragma once

// The messages on the daemon's socket; docs/protocol.md describes their JSON form.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/collection.h"
#include "common/record_options.h"
#include "common/scope.h"

namespace profd {

inline constexpr int kProtocolVersion = 1;
inline constexpr const char* kDefaultSocket = "/run/profd/profd.sock";

enum class Command { kAttach, kDetach, kList, kStatus, kReport, kStored };

struct Request {
  Command command = Command::kStatus;

  // For attach. PIDs are as the caller sees them, here and in replies.
  std::vector<int32_t> pids;
  Scope scope;
  RecordOptions options;
  // The caller started the process and holds it before its first allocation. Its children are
  // recorded too.
  bool launched = false;
  // If the caller closes the connection before it has read the reply, no recording is left.
  bool cancel_on_hangup = false;
  // Like cancel_on_hangup, but the recording also ends when the connection closes or the duration
  // has passed.
  bool detach_on_hangup = false;
  std::optional<int64_t> duration_ns;

  // For detach and report: a recording's ID, a PID, or empty for the caller's latest recording.
  std::string recording;
  // For report: the newest version of the tree encoding that the caller reads. 0 asks for pprof.
  uint32_t tree_version = 0;

  StoreRange range;  // Used by the `stored` command.
};

enum class RecordingState { kRecording, kDetached, kExited };
constexpr auto Spellings(RecordingState) { return std::array{"recording", "detached", "exited"}; }

struct RecordingInfo {
  std::string id;
  RecordingState state = RecordingState::kRecording;
  std::vector<int32_t> pids;
  std::string command;
  std::string event;  // Empty without CPU sampling.
  uint32_t freq = 0;
  HeapMode heap = HeapMode::kOff;
  int64_t start_unix_ns = 0;
  int64_t duration_ns = 0;
  uint64_t samples = 0;
  uint64_t allocations = 0;
  std::vector<std::string> warnings;
  std::vector<std::string> warning_codes;  // One for each warning; none from an older daemon.
  bool children = false;
  std::string why_no_frees;  // One of the warnings, if the report will lack what is in use.
};

// The first three members add up to the status's resident_bytes.
struct MemoryStatus {
  uint64_t daemon_bytes = 0;
  uint64_t worker_bytes = 0;
  uint64_t bpf_map_bytes = 0;
  uint64_t limit_bytes = 0;
  uint64_t budget_bytes = 0;  // The part of the limit that is for recordings.
  // The part of the budget that is taken, including the room set aside for reports.
  uint64_t committed_bytes = 0;
};

struct DaemonStatus {
  std::string version;
  int32_t pid = 0;
  std::string kernel;
  int64_t uptime_ns = 0;
  bool has_cycle_counter = false;
  // Whether the uprobe program has a private BPF stack. It is absent if the kernel does not say.
  std::optional<bool> has_private_stack;
  uint64_t resident_bytes = 0;
  std::optional<MemoryStatus> memory;  // Absent from an older daemon.
  uint32_t active_recordings = 0;
  uint32_t stored_recordings = 0;
  std::optional<CollectionStatus> collection;  // Sent only to root.
};

struct Reply {
  std::optional<std::string> error;
  // For list, every recording. For other commands, the one concerned.
  std::vector<RecordingInfo> recordings;
  std::optional<DaemonStatus> status;
  // For report, the size of the profile that follows the reply's line.
  uint64_t profile_bytes = 0;
  // For stored, the files that those bytes consist of. It is empty after the last file.
  std::vector<StoredFile> stored;
};

// Each message is one line of JSON, with its newline. Decoding throws an Error on a bad one.
std::string Encode(const Request& request);
std::string Encode(const Reply& reply);
Request DecodeRequest(std::string_view line);
Reply DecodeReply(std::string_view line);

}  // namespace profd
