#pragma once

#include <string>

#include "common/protocol.h"

namespace profd {

struct ReceivedReply {
  Reply reply;
  std::string saved_profile;  // For a report.
};

// False if nothing listens there. Throws if something may, but cannot be reached.
bool DaemonListens(const std::string& socket_path);

// One request on a connection of its own. The daemon's refusal is thrown as an Error.
ReceivedReply Ask(const std::string& socket_path, const Request& request);

// For the requests whose reply describes one recording.
RecordingInfo AskAboutRecording(const std::string& socket_path, const Request& request);

// `recording` is an ID, a PID, or empty for the caller's latest.
std::string FetchSavedProfile(const std::string& socket_path, const std::string& recording);

}  // namespace profd
