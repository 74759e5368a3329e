#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/unit/replay/code_copy.h"
#include "tests/unit/replay/fake_kernel.h"

namespace profd::test {

// A process with one thread: its entries in the fake /proc, and the events that the BPF programs
// would send about it. A stack is a string of letters, the leaf last: "AB" is Root;A;B, in the code
// that the process mapped last.
class FakeProcess {
 public:
  static constexpr uint64_t kPeriod = 1'000'000;

  FakeProcess(FakeKernel& kernel, pid_t pid, std::string name, const CodeCopy& code);

  pid_t pid() const { return pid_; }
  // Call it once the daemon has attached. Events go to that recording from then on.
  void JoinRecording();

  void Map(const CodeCopy& code);
  void Sample(std::string_view stack, uint64_t period = kPeriod);
  // A sample for which the kernel had no table, so that the daemon must walk a copy of the stack.
  void SampleByCopy(std::string_view stack, uint64_t period = kPeriod);
  void Allocate(std::string_view stack, uint64_t address, uint64_t size);
  void Free(uint64_t address);
  // False if the leaf has no probe yet, and so nothing was counted.
  bool Call(std::string_view stack);
  // Nothing if the event found no room, so that the child is not followed.
  std::optional<FakeProcess> Fork(pid_t child, const std::string& name);
  void Exit();

 private:
  void WriteMaps() const;
  event_header Header(event_type type) const;
  // Leaf first. Each lies inside its function.
  std::vector<uint64_t> Frames(std::string_view stack) const;
  uint64_t DeliverStack(std::string_view stack, count_kind kind);
  void Count(count_kind kind, uint64_t stack, uint64_t weight, callee function = {});
  void TellLedger(const heap_event& event);

  FakeKernel* kernel_;
  pid_t pid_;
  std::string name_;
  std::vector<const CodeCopy*> code_;
  target_key key_{};
  uint32_t serial_ = 0;
};

}  // namespace profd::test
