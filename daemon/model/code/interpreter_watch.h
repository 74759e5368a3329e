#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/base/kernel_maps.h"
#include "daemon/model/code/address_space.h"
#include "interpreters/interpreter.h"

namespace profd {

// Finds the interpreter among one process's code, and tells the BPF programs of it. One that was
// found stays known, since its stacks may be handled after it has gone. Thread-safe.
class InterpreterWatch {
 public:
  // Without `reads_frames` it finds one only to know its stubs and its pools.
  InterpreterWatch(KernelMaps& maps, const AddressSpace& space, uint32_t serial, pid_t pid,
                   bool reads_frames)
      : maps_(maps), space_(space), serial_(serial), pid_(pid), reads_frames_(reads_frames) {}
  InterpreterWatch(const InterpreterWatch&) = delete;
  InterpreterWatch& operator=(const InterpreterWatch&) = delete;
  ~InterpreterWatch() { Withdraw(); }

  // Looks again if the code has changed. It may wait for /proc.
  FoundInterpreter Find();
  // Null unless its frames are to be read.
  std::shared_ptr<const Interpreter> ForFrames() {
    return reads_frames_ ? Find().interpreter : nullptr;
  }
  bool has_own_pools() const { return has_own_pools_; }
  // Whether the program needs a library with an interpreter, which it has not mapped yet.
  bool IsAwaited();
  // For generated code: its shape as in unwind/stubs.h, or 0.
  uint32_t StubShapeOf(const Mapping& mapping);
  // The program has ended.
  void Withdraw();

 private:
  KernelMaps& maps_;
  const AddressSpace& space_;
  const uint32_t serial_;
  const pid_t pid_;
  const bool reads_frames_;
  std::atomic<bool> has_own_pools_ = false;
  std::mutex mutex_;
  uint64_t seen_version_ = 0;
  FoundInterpreter found_;
  bool is_published_ = false;
  bool has_ended_ = false;
  std::map<std::pair<uint64_t /*start*/, int64_t /*since*/>, uint32_t> stub_shapes_;
};

}  // namespace profd
