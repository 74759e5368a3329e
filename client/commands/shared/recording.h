#pragma once

// The steps that attach, detach, run and top share.

#include <string>

#include "client/cli/invocation.h"
#include "client/io/connection.h"
#include "common/protocol.h"

namespace profd {

// Throws for any mistake in the options or the -o file, so that it is found before recording.
void CheckRecordingPlan(const Invocation& invocation);

// For a command that reports when its recording ends. Throws if the recording cannot have the
// metric that the report asks for.
void CheckMetricIsRecorded(const Invocation& invocation);

// Whether the report that is asked for needs blocks to be followed until they are freed.
bool NeedsEveryFree(const Invocation& invocation);
bool SavesWholeProfile(const Invocation& invocation);

// The request to record the invocation's scope, or the PIDs that are its operands.
Request AttachRequest(const Invocation& invocation);

// Sends a request about one recording, and shows `activity` while the daemon works on it.
RecordingInfo AskWithProgress(const char* activity, const std::string& socket,
                              const Request& request);

// Stops the recording, and returns its profile.
Profile FinishRecording(const std::string& socket, HeldRecording& recording);

// Writes the -o file, if there is one.
void SaveRecording(const Invocation& invocation, const Profile& profile);

void PrintRecording(const Invocation& invocation, Profile profile, int fd);

}  // namespace profd
