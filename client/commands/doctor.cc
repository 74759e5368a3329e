#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <future>
#include <thread>

#include "client/commands/commands.h"
#include "client/io/connection.h"
#include "client/io/terminal.h"
#include "common/error.h"
#include "common/kernel.h"
#include "common/library_path.h"
#include "common/unique_fd.h"
#include "profile/text.h"

namespace profd {
namespace {

// A check returns what it found, or throws an Error that says how to fix the problem.
struct Checkup {
  const char* name;
  std::function<std::string()> check;
  bool essential = true;
};

// Asks on another thread, so that doctor can still finish if the daemon hangs.
std::shared_future<DaemonStatus> AskForStatus(const std::string& socket) {
  std::packaged_task<DaemonStatus()> ask([socket] {
    return Ask(socket, {.command = Command::kStatus}).reply.status.value_or(DaemonStatus{});
  });
  std::shared_future<DaemonStatus> status = ask.get_future();
  std::thread(std::move(ask)).detach();
  if (status.wait_for(std::chrono::seconds(10)) == std::future_status::ready) return status;
  return std::async(std::launch::deferred, [socket]() -> DaemonStatus {
    throw Error(socket + " does not answer; see `journalctl -u profd`, and restart the service");
  });
}

std::optional<DaemonStatus> IfAnswered(const std::shared_future<DaemonStatus>& status) {
  try {
    return status.get();
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool HasCapability(unsigned capability) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

std::string CheckPrivileges(bool has_daemon) {
  if (geteuid() == 0 && has_daemon) return "root may profile any process";
  if (has_daemon) return "you may profile the processes that you could ptrace";
  if (geteuid() != 0) throw Error("without a daemon to ask, only root can profile; use sudo");
  if (!HasCapability(CAP_SYS_ADMIN) || !HasCapability(CAP_SYS_PTRACE)) {
    throw Error(
        "root lacks CAP_SYS_ADMIN or CAP_SYS_PTRACE; use the host, or a privileged container");
  }
  return "root; `profctl run` works even without a daemon";
}

std::string CheckKernel(bool has_daemon) {
  const KernelNames kernel = RunningKernel();
  // A daemon that is running has passed this check, or was started with the override.
  CheckKernelVersion(kernel, has_daemon || KernelFixIsAssumed());
  if (!HasUserReadDeadlock(kernel)) return "Linux " + kernel.release;
  return fmt::format("Linux {}, which can deadlock unless it has the fix that {} vouches for",
                     kernel.release, kAssumeKernelFix);
}

std::string CheckUprobes(const std::optional<DaemonStatus>& daemon) {
  if (access("/sys/bus/event_source/devices/uprobe/type", R_OK) != 0) {
    throw Error("none; mount /sys, or boot a kernel built with CONFIG_UPROBE_EVENTS=y");
  }
  if (!daemon) return "available";
  if (!daemon->has_private_stack) {
    return "available; the kernel hides compiled BPF code (kernel.kptr_restrict, CAP_SYSLOG), so "
           "it was not checked for a private stack";
  }
  if (*daemon->has_private_stack) throw Error(kUnsafeProbes);
  return "available, and checked to have no private stack";
}

std::string CheckCycleCounter(const std::optional<DaemonStatus>& daemon) {
  const auto opens = [] {
    perf_event_attr cycles{.type = PERF_TYPE_HARDWARE, .size = sizeof(perf_event_attr)};
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.exclude_kernel = 1;
    const UniqueFd event(static_cast<int>(syscall(SYS_perf_event_open, &cycles, 0, -1, -1, 0)));
    if (!event && (errno == EACCES || errno == EPERM)) throw Error("unknown; use sudo to find out");
    return static_cast<bool>(event);
  };
  if (daemon ? daemon->has_cycle_counter : opens()) return "available";
  throw Error("none, so cpu-clock is sampled; in a virtual machine, enable the virtual PMU");
}

std::string CheckLibrary() {
  if (access(LibraryPath().c_str(), R_OK) == 0) return LibraryPath();
  throw Error(LibraryPath() + " is missing, so heaps need the slower uprobes; reinstall profd");
}

std::string CheckSocket(const std::string& socket, const DaemonStatus& daemon) {
  if (daemon.version != PROFD_VERSION) {
    throw Error("profd is " + daemon.version + ", and profctl " PROFD_VERSION "; restart profd");
  }
  return fmt::format("profd {} (PID {}) answers on {}", daemon.version, daemon.pid, socket);
}

int DoDoctor(const Invocation& invocation) {
  const std::shared_future<DaemonStatus> status = AskForStatus(invocation.socket);
  const std::optional<DaemonStatus> daemon = IfAnswered(status);
  const std::vector<Checkup> checkups = {
      {"kernel", [&] { return CheckKernel(daemon.has_value()); }},
      {"BTF",
       [] {
         CheckKernelTypes();
         return "available";
       }},
      {"uprobes", [&] { return CheckUprobes(daemon); }},
      {"privileges", [&] { return CheckPrivileges(daemon.has_value()); }},
      {"cycle counter", [&] { return CheckCycleCounter(daemon); }, /*essential=*/false},
      {"library", CheckLibrary, /*essential=*/false},
      {"socket", [&] { return CheckSocket(invocation.socket, status.get()); }},
  };
  bool healthy = true;
  for (const Checkup& checkup : checkups) {
    std::string verdict = "ok";
    std::string finding;
    try {
      finding = checkup.check();
    } catch (const Error& error) {
      verdict = checkup.essential ? "FAIL" : "note";
      finding = error.what();
      healthy = healthy && !checkup.essential;
    }
    Print(STDOUT_FILENO,
          fmt::format("{:<5} {:<14} {}\n", verdict, checkup.name, Printable(finding)));
  }
  return healthy ? 0 : 1;
}

}  // namespace

CommandSpec DoctorSpec() {
  return {.name = "doctor",
          .summary = "Check that this machine can profile, and say how to mend it",
          .examples = "  profctl doctor\n",
          .function = DoDoctor};
}

}  // namespace profd
