#include "common/kernel.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <sstream>
#include <utility>

#include "common/error.h"

namespace profd {

std::string KernelRelease() {
  utsname names{};
  uname(&names);
  return names.release;
}

bool KernelIsAtLeast(int major, int minor) {
  std::istringstream release(KernelRelease());
  std::pair<int, int> version;
  char dot = 0;
  release >> version.first >> dot >> version.second;
  return version >= std::pair(major, minor);
}

void CheckKernelVersion() {
  if (!KernelIsAtLeast(6, 1)) {
    throw Error("Linux " + KernelRelease() + " is too old; boot Linux 6.1 or later");
  }
}

void CheckKernelTypes() {
  if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    throw Error(
        "/sys/kernel/btf/vmlinux is missing; mount /sys, or boot a kernel built with "
        "CONFIG_DEBUG_INFO_BTF=y");
  }
}

}  // namespace profd
