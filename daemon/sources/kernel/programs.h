#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "bpf/shared.h"
#include "daemon/base/kernel_maps.h"
#include "daemon/sources/kernel/thread_renames.h"

struct profd_bpf;

namespace profd {

// The BPF programs, loaded, with their maps. Nothing is pinned: all goes when the daemon does.
class Programs : public KernelMaps {
 public:
  // Throws an Error that names the remedy if privileges or the kernel fall short.
  Programs();

  int sample_program() const;
  // Throws if it must not run; ask probes_are_unsafe() first.
  int probe_program() const;
  int ring() const;
  // Whether one link can hold many uprobes of a process, which makes their removal quick.
  bool has_multi_uprobes() const { return has_multi_uprobes_; }
  // Whether the uprobe program got a private stack. Nothing if the kernel hides its code.
  std::optional<bool> has_private_stack() const { return has_private_stack_; }
  bool probes_are_unsafe() const { return has_private_stack_.value_or(false); }

  // These three are for one thread at a time. The first throws if no slot is free.
  uint32_t OpenRecording();
  // The programs act on it from here on, or with no flags, on no more than its targets.
  void Configure(const recording& description);
  void CloseRecording(uint32_t number);

  // Empty if the address is in no function.
  std::string KernelSymbolAt(uint64_t address) const;

  void SetCountGeneration(uint32_t generation);

  ThreadRenames renames;

 private:
  std::unique_ptr<profd_bpf, void (*)(profd_bpf*)> skeleton_;
  bool has_multi_uprobes_ = false;
  std::optional<bool> has_private_stack_;
  uint32_t recordings_opened_ = 0;
};

// BPF_TRACE_UPROBE_MULTI, which the headers of Linux 6.1 lack.
inline constexpr uint32_t kUprobeMultiAttachType = 48;

}  // namespace profd
