#include "daemon/sources/kernel/perf_event.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/syscall.h>

#include "common/error.h"

namespace profd {
namespace {

UniqueFd OpenEventOn(perf_event_attr& attributes, int subject, int cpu, unsigned long flags) {
  attributes.size = sizeof(attributes);
  return UniqueFd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, subject, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

UniqueFd OpenPerfEvent(perf_event_attr attributes, pid_t thread, int cpu) {
  return OpenEventOn(attributes, thread, cpu, 0);
}

UniqueFd OpenCgroupPerfEvent(perf_event_attr attributes, const UniqueFd& cgroup, int cpu) {
  return OpenEventOn(attributes, cgroup.get(), cpu, PERF_FLAG_PID_CGROUP);
}

UniqueFd LinkProgram(int program, const UniqueFd& event, uint64_t cookie) {
  bpf_link_create_opts options;
  memset(&options, 0, sizeof(options));
  options.sz = sizeof(options);
  options.perf_event.bpf_cookie = cookie;
  UniqueFd link(bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options));
  if (!link) ThrowErrno("cannot attach a BPF program to a perf event");
  return link;
}

int CpuCount() { return libbpf_num_possible_cpus(); }

}  // namespace profd
