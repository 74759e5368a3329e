#include "common/kernel.h"

#include <doctest/doctest.h>

#include <vector>

#include "common/error.h"

namespace profd {

TEST_CASE("kernels that can deadlock are refused, unless the fix is vouched for") {
  const std::vector<KernelNames> kernels = {
      {"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"},
      {"6.1.0-0.deb11.7-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.20-2~bpo11+1 (2023-04-23)"},
      {"6.1.0-kali9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1kali1 (2023-05-12)"},
      {"6.3.0-1-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.3.7-1 (2023-06-12)"},
      {"6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP", "Ubuntu 6.2.0-39.40~22.04.1-generic 6.2.16\n"},
      {"6.1.0-1014-oem", "#14-Ubuntu SMP", "Ubuntu 6.1.0-1014.14-oem 6.1.29\n"},
      {"6.1.0-1036-oem", "#36-Ubuntu SMP PREEMPT_DYNAMIC Mon Mar 11 17:32:20 UTC 2024"},
      {"6.2.16-3-pve", "#1 SMP PREEMPT_DYNAMIC PVE 6.2.16-3 (2023-06-17T05:58Z)"},
      {"6.1.34-56.100.amzn2023.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
      {"6.1.35", "#99 SMP built beside 6.1.99"},
      {"6.3.9-arch1-1", "#1 SMP PREEMPT_DYNAMIC Wed, 21 Jun 2023 20:46:20 +0000"},
      {"6.1-50-custom", "#1 SMP gcc 12.2.40"},
      {"6.1.0-rc8", ""},
  };
  for (const KernelNames& kernel : kernels) {
    INFO(kernel.release);
    CHECK_THROWS_WITH_AS(CheckKernelVersion(kernel, false),
                         doctest::Contains("PROFD_ASSUME_KERNEL_FIX=1"), Error);
    CHECK_NOTHROW(CheckKernelVersion(kernel, true));
  }
}

TEST_CASE("kernels with the fix are accepted, whatever their release string hides") {
  const std::vector<KernelNames> kernels = {
      {"6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)"},
      {"6.1.0-40-cloud-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.153-1 (2025-09-20)"},
      {"6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)"},
      {"6.3.0-2-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.3.11-1 (2023-07-01)"},
      {"6.1.0-1036-oem", "#36-Ubuntu SMP", "Ubuntu 6.1.0-1036.36-oem 6.1.77\n"},
      {"6.8.0-31-generic", "#31-Ubuntu SMP"},
      {"6.1.36", "#1 SMP"},
      {"6.1.58+", "#1 SMP"},
      {"6.3.10-200.fc38.x86_64", "#1 SMP"},
      {"6.4.0", "#1 SMP"},
      {"6.10.2", "#1 SMP"},
      {"6.12.0-55.el10.x86_64", "#1 SMP"},
      {"7.1.3+deb13-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 7.1.3-1~bpo13+1"},
      {"7.2", ""},
  };
  for (const KernelNames& kernel : kernels) {
    INFO(kernel.release);
    CHECK_NOTHROW(CheckKernelVersion(kernel, false));
  }
}

TEST_CASE("no override admits a kernel before 6.1") {
  for (const char* release : {"6.0.19", "5.15.0-91-generic", "2.6.63", "", "rubbish"}) {
    CHECK_THROWS_WITH_AS(CheckKernelVersion({release}, true), doctest::Contains("too old"), Error);
  }
}

}  // namespace profd
