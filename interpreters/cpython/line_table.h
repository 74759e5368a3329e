#pragma once

#include <cstdint>
#include <string_view>

namespace profd::cpython {

// The line of the instruction with this index, by a code object's line table in the format of
// Python 3.`minor`. An instruction that has no line gets that of the one before. 0 if the table
// ends first.
uint32_t LineOfInstruction(uint32_t minor, std::string_view table, uint32_t first_line,
                           uint32_t instruction);

}  // namespace profd::cpython
