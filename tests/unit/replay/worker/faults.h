#pragma once

#include <sys/stat.h>

namespace profd::test {

// A test makes a worker misbehave on one file by setting one of these bits of the file's mode,
// which the worker can see from its sandbox.
enum class Fault : mode_t {
  kNone = 0,
  kCrash = S_IXGRP,
  kStall = S_IXOTH,  // The worker holds a shared flock on the file for as long as it stalls.
};

}  // namespace profd::test
