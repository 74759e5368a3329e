#pragma once

#include <string>

namespace profd {

// Set to 1 by those whose kernel has the fix for HasUserReadDeadlock, despite its version.
inline constexpr const char* kAssumeKernelFix = "PROFD_ASSUME_KERNEL_FIX";

inline constexpr const char* kUnsafeProbes =
    "uprobes are off: this kernel gave their BPF program a private stack, which preempted threads "
    "can overwrite, crashing the machine; `profctl run` and `attach --inject` still record the "
    "heap, and Linux 6.12 has no private stacks";

// What a kernel says of itself.
struct KernelNames {
  std::string release;    // uname -r
  std::string version;    // uname -v
  std::string signature;  // Ubuntu's /proc/version_signature
};

KernelNames RunningKernel();
std::string KernelRelease();
bool KernelIsAtLeast(int major, int minor);

// Whether, going by its upstream version, bpf_probe_read_user can take a lock that the interrupted
// code holds. Linux 6.1.36, 6.3.10 and 6.4 mended that.
bool HasUserReadDeadlock(const KernelNames& kernel);
bool KernelFixIsAssumed();

// Each throws an Error if the kernel lacks what profd needs.
void CheckKernelVersion(const KernelNames& kernel, bool assume_fix);
void CheckKernelTypes();

}  // namespace profd
