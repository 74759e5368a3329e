#pragma once

// The steps that attach, run and top share.

#include <string>

#include "client/invocation.h"
#include "common/protocol.h"

namespace profd {

// Throws for any mistake in the options or the -o file, so that no recording is made in vain.
void CheckRecordingPlan(const Invocation& invocation);

// Records the PIDs that are the invocation's operands.
RecordingInfo AttachToOperands(const Invocation& invocation);

RecordingInfo Detach(const std::string& socket, const std::string& recording);

// Throws if the daemon no longer has it.
RecordingState StateOf(const std::string& socket, const RecordingInfo& recording);

// Stops the recording, and returns its saved form.
std::string FinishRecording(const std::string& socket, const RecordingInfo& recording);

// Writes the -o file, if there is one.
void SaveRecording(const Invocation& invocation, const std::string& saved);

void PrintRecording(const Invocation& invocation, const std::string& saved, int fd);

}  // namespace profd
