#pragma once

// The compact form in which the daemon keeps a profile and hands it to a client. Unlike pprof it
// holds the stacks as a tree. It is never saved to a file. docs/protocol.md gives the layout.

#include <cstdint>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace profd {

// No pprof file begins with a zero byte.
inline constexpr std::string_view kTreeMagic("\0profd-tree", 11);
inline constexpr uint32_t kTreeVersion = 1;

std::string WriteTree(const Profile& profile);
// Frees the samples once they are written, which lowers the peak of memory.
std::string WriteTree(Profile&& profile);

// Throws an Error that gives the place of any damage. It has the limits and guarantees of
// ReadPprof.
Profile ReadTree(std::string_view bytes);

// The bytes of a `report` reply: the tree encoding, or pprof from an older daemon.
Profile ReadTreeOrPprof(std::string_view bytes);

}  // namespace profd
