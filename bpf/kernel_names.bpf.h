#pragma once

// The daemon runs this to name an address. Reading /proc/kallsyms would cost 0.1 s and 15 MB.

#include "bpf/maps.bpf.h"

SEC("syscall")
int name_kernel_address(struct kernel_name* request) {
  static const char kFormat[] = "%ps";
  __u64 address = request->address;
  __u64 name[PROFD_KERNEL_NAME_BYTES / sizeof(__u64)] = {};
  bpf_snprintf((char*)name, sizeof(name), kFormat, &address, sizeof(address));
  __builtin_memcpy(request->name, name, sizeof(name));
  return 0;
}
