#pragma once

#include <optional>
#include <string>

#include "common/protocol.h"
#include "common/unique_fd.h"
#include "profile/profile.h"

namespace profd {

struct ReceivedReply {
  Reply reply;
  std::string saved_profile;  // The bytes that follow the line.
};

// Returns false if nothing is listening. Throws if the socket cannot be reached for another reason.
bool DaemonListens(const std::string& socket_path);

// Says why our user may not use the socket; nothing if they may, or if there is none.
std::optional<std::string> WhyDaemonIsForbidden(const std::string& socket_path);

// Sends one request on a new connection. If the daemon refuses it, throws the reason as an Error.
ReceivedReply Ask(const std::string& socket_path, const Request& request);

// For the requests whose reply describes one recording.
RecordingInfo AskAboutRecording(const std::string& socket_path, const Request& request);

// A recording that ends when this object is destroyed or this process dies, because the daemon
// detaches when the connection closes.
class HeldRecording {
 public:
  HeldRecording(const std::string& socket_path, Request attach);
  HeldRecording(const HeldRecording&) = delete;
  HeldRecording& operator=(const HeldRecording&) = delete;
  ~HeldRecording();

  const RecordingInfo& info() const { return info_; }
  // Returns once the recording has ended and its probes are gone. Throws if the daemon no longer
  // has it.
  void Detach();

 private:
  std::string socket_path_;
  UniqueFd connection_;
  RecordingInfo info_;
};

// Throws if the daemon no longer has the recording.
RecordingInfo LatestInfo(const std::string& socket_path, const RecordingInfo& recording);

struct FetchedProfile {
  Profile profile;
  RecordingState state = RecordingState::kRecording;
};

// `recording` is an ID, a PID, or empty for the caller's latest.
Profile FetchProfile(const std::string& socket_path, const std::string& recording);

// Throws if the daemon no longer has the recording, even if another one now has its ID.
FetchedProfile FetchSameRecording(const std::string& socket_path, const RecordingInfo& recording);

}  // namespace profd
