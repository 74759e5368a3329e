#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/sources/library/remote_process.h"
#include "interpreters/script_layout.h"

namespace profd {

// A copy of the library's channel::Control.
struct ControlState {
  uint32_t version = 0;  // 0 until the library has started.
  uint64_t gate = 0;
  uint64_t region = 0;
  uint32_t region_file = 0;
  bool was_idle = false;  // These flags are described in channel::Control.
  bool bypassed = false;
  bool half_hooked = false;
  bool sandboxed = false;
  bool no_room = false;
  bool heeds_follow_until = false;
  // The load biases of the allocators that it has hooked. Version 1 does not tell.
  std::optional<std::vector<uint64_t>> allocators;

  bool IsKnownVersion() const;
  // Why the library cannot record this process; empty if it can.
  std::string Obstacle() const;
};

// The library's control variable in another process, which must outlive this.
class RemoteControl {
 public:
  // Nothing if the library is not loaded there.
  static std::optional<RemoteControl> Find(const RemoteProcess& process);

  // Nothing once the program has ended.
  std::optional<ControlState> Read() const;
  std::vector<uint64_t> RedirectedFunctions() const;
  // All that the library itself occupies.
  MappedCode Extent() const;

  // The library sees this at its next call.
  void AskForSession(bool wanted) const;
  // 0 ends the following.
  void FollowChildrenUntil(int64_t heartbeat) const;
  void MarkSearched() const;
  void DescribeInterpreter(const script_layout& layout) const;

 private:
  RemoteControl(const RemoteProcess& process, uint64_t address)
      : process_(&process), address_(address) {}

  const RemoteProcess* process_;
  uint64_t address_;
};

// Nothing if the process has not loaded the library, or has ended.
std::optional<ControlState> ReadControlState(pid_t pid);

bool IsLibrary(const MappedCode& area);

}  // namespace profd
