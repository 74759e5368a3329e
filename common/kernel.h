#pragma once

#include <string>

namespace profd {

// Users set this variable to 1 if their kernel has the fix for HasUserReadDeadlock despite its
// version.
inline constexpr const char* kAssumeKernelFix = "PROFD_ASSUME_KERNEL_FIX";

inline constexpr const char* kUnsafeProbes =
    "uprobes are off: this kernel gave their BPF program a private stack, which preempted threads "
    "can overwrite, crashing the machine; `profctl run` and `attach --inject` still record the "
    "heap, and Linux 6.12 has no private stacks";

// The strings that identify a kernel.
struct KernelNames {
  std::string release;    // uname -r
  std::string version;    // uname -v
  std::string signature;  // Ubuntu's /proc/version_signature
};

KernelNames RunningKernel();
std::string KernelRelease();
bool KernelIsAtLeast(int major, int minor);

// Whether bpf_probe_read_user can deadlock on a lock that the interrupted code holds, judging by
// the kernel's upstream version. Linux 6.1.36, 6.3.10 and 6.4 fixed that.
bool HasUserReadDeadlock(const KernelNames& kernel);
bool KernelFixIsAssumed();

// Each throws an Error if the kernel lacks what profd needs.
void CheckKernelVersion(const KernelNames& kernel, bool assume_fix);
void CheckKernelTypes();

}  // namespace profd
