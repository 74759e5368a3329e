#pragma once

#include <cstdint>
#include <utility>

namespace profd {

// Each kind has one resolver, in daemon/report/frame_names.cc.
enum class FrameKind : uint8_t {
  kNative,     // `offset` is in the code's file, or 0 if that could not be opened.
  kKernel,     // `offset` is the address.
  kJit,        // The code is one process's generated code, and `offset` is the address.
  kScript,     // The code is a function of a script, and `offset` is the line.
  kSynthetic,  // It stands for no code, and `offset` is a Marker.
};

enum class Marker : uint8_t {
  kTruncated,     // The root of a stack whose walk did not reach the end.
  kUnmapped,      // An address in no known mapping.
  kRecursion,     // In place of frames that all appear nearer the root.
  kBeforeAttach,  // The whole stack of what was mapped before the recording.
  kScriptStub,    // One of an interpreter's generated stubs, which say no more than its frames.
  kOmitted,       // In place of frames that the memory budget had no room for.
};

using CodeId = uint32_t;   // Numbers a recording's files and generated code.
using FrameId = uint32_t;  // Numbers a recording's distinct frames.

// A place in code. It does not depend on where or when the code was mapped.
struct Frame {
  uint64_t offset;
  CodeId code;
  FrameKind kind;

  static Frame Of(Marker marker) {
    return {static_cast<uint64_t>(marker), 0, FrameKind::kSynthetic};
  }

  bool operator==(const Frame&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Frame& frame) {
    const uint64_t source = uint64_t{frame.code} << 8 | static_cast<uint8_t>(frame.kind);
    return Hash::combine(std::move(hash), frame.offset, source);
  }
};

}  // namespace profd
