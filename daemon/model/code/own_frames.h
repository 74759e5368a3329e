#pragma once

// Distinguishes the frames of our own probes from the target's.

#include <string_view>

#include "daemon/model/code/code_file.h"

namespace profd {

inline bool IsOwnLibrary(const CodeFile& file) {
  return file.summary().soname.starts_with("libprofd_preload");
}

// Whether a kernel stack through this function is serving a uprobe, or a busy tracepoint of ours.
inline bool ServesProbe(std::string_view function) {
  if (function.starts_with("bpf_prog_")) {
    return function.ends_with("_on_call_exit") || function.ends_with("_on_waking");
  }
  return function.ends_with("exc_int3") || function.ends_with("exc_debug") ||
         function == "uprobe_notify_resume";
}

}  // namespace profd
