#pragma once

// profd reads only 64-bit code. A 32-bit program is sampled, and the report says what it lacks.

#include "daemon/model/traced_process.h"

namespace profd {

bool Is32BitProgram(const TracedProcess& traced);

// Has no effect on any other program.
void NoteIf32Bit(TracedProcess& traced);

}  // namespace profd
