#pragma once

// How much address space a session takes. The program's own needs come first.

#include "preload/layout.h"

namespace profd::preload {

struct Region {
  channel::Header* header = nullptr;
  channel::Layout layout;
};

// Call once, while the loaded objects can be listed.
void ChooseFootprint();

// Zeroed shared memory in the place of `previous`, or if there is none, of a size that suits the
// process's limits. Its header is null if even the smallest cannot be had.
Region MapRegion(Region previous);

// Puts a memory file behind a new region. Returns its descriptor, or a negative number.
long BackWithFile(Region region);

}  // namespace profd::preload
