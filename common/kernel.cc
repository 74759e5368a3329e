#include "common/kernel.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "common/error.h"
#include "common/io.h"

namespace profd {
namespace {

struct KernelNumber {
  std::pair<int, int> series;
  int patch = 0;
};

// Reads "6.1.37-1", or "6.1-rc2". Whatever is missing is 0.
KernelNumber ParseKernelNumber(const std::string& text) {
  std::istringstream stream(text);
  KernelNumber number;
  for (int* part : {&number.series.first, &number.series.second, &number.patch}) {
    if (!(stream >> *part) || stream.get() != '.') break;
  }
  return number;
}

// Debian and Ubuntu keep the release at "6.1.0-N" through all stable updates. Debian gives the true
// number in the version ("Debian 6.1.37-1", or "Debian 1:6.1.63-1+rpt1" with an epoch), and Ubuntu
// at the end of its signature.
KernelNumber UpstreamNumber(const KernelNames& kernel) {
  KernelNumber upstream = ParseKernelNumber(kernel.release);
  if (upstream.patch != 0) return upstream;
  std::istringstream words(kernel.version + " " + kernel.signature);
  for (std::string word; words >> word;) {
    const KernelNumber named = ParseKernelNumber(word.substr(word.find(':') + 1));
    if (named.series == upstream.series) upstream.patch = std::max(upstream.patch, named.patch);
  }
  return upstream;
}

}  // namespace

KernelNames RunningKernel() {
  utsname names{};
  uname(&names);
  return {names.release, names.version, TryReadFile("/proc/version_signature").value_or("")};
}

std::string KernelRelease() { return RunningKernel().release; }

bool KernelIsAtLeast(int major, int minor) {
  return ParseKernelNumber(KernelRelease()).series >= std::pair(major, minor);
}

bool HasUserReadDeadlock(const KernelNames& kernel) {
  const auto [series, patch] = UpstreamNumber(kernel);
  return (series == std::pair(6, 1) && patch < 36) || series == std::pair(6, 2) ||
         (series == std::pair(6, 3) && patch < 10);
}

bool KernelFixIsAssumed() {
  const char* value = getenv(kAssumeKernelFix);
  return value != nullptr && std::string_view(value) == "1";
}

void CheckKernelVersion(const KernelNames& kernel, bool assume_fix) {
  const auto [series, patch] = UpstreamNumber(kernel);
  if (series < std::pair(6, 1)) {
    throw Error("Linux " + kernel.release + " is too old; boot Linux 6.1 or later");
  }
  if (assume_fix || !HasUserReadDeadlock(kernel)) return;
  throw Error("Linux " + kernel.release + " (upstream 6." + std::to_string(series.second) + "." +
              std::to_string(patch) +
              ") can deadlock when BPF reads user memory in an interrupt; upgrade to 6.1.36 "
              "(Debian's 6.1.37-1) or a later 6.1, or to 6.3.10 or later; if yours has commit "
              "d319f344561d, \"mm: Fix copy_from_user_nofault()\", set " +
              kAssumeKernelFix + "=1 for profd (`systemctl edit profd`) or `profctl run`");
}

void CheckKernelTypes() {
  if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    throw Error(
        "/sys/kernel/btf/vmlinux is missing; mount /sys, or boot a kernel built with "
        "CONFIG_DEBUG_INFO_BTF=y");
  }
}

}  // namespace profd
