#pragma once

#include <span>

#include "profile/builder.h"

namespace profd {

// A function that ends by unlocking usually jumps to the library's function, and so is missing from
// the stack of its own release. This puts it back into each of `releases`, if the profile's other
// stacks show that the call site calls that function and no other.
void RestoreTailCallers(ProfileBuilder& builder, std::span<Sample> releases);

}  // namespace profd
