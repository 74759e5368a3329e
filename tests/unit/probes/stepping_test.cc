// Single-steps real allocators, and checks their probe plans against what really happens.

#include <doctest/doctest.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <map>
#include <sstream>

#include "symbolizer/probes/planner.h"
#include "tests/support/files.h"

namespace profd::test {
namespace {

class Tracee {
 public:
  // Runs the program until it stops itself.
  Tracee(const std::string& program, const std::string& preload, bool threaded) {
    const std::string setting = "LD_PRELOAD=" + preload;
    const std::array<const char*, 2> environment = {setting.c_str(), nullptr};
    pid_ = fork();
    if (pid_ == 0) {
      ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
      if (threaded) execle(program.c_str(), "calls", "threaded", nullptr, environment.data());
      execle(program.c_str(), "calls", nullptr, environment.data());
      _exit(127);
    }
    REQUIRE(Wait());
    ptrace(PTRACE_CONT, pid_, nullptr, nullptr);
    REQUIRE(Wait());
  }

  // False once the program has ended.
  bool Step() {
    ptrace(PTRACE_SINGLESTEP, pid_, nullptr, nullptr);
    return Wait();
  }

  const user_regs_struct& regs() const { return regs_; }
  uint64_t Peek(uint64_t address) const { return ptrace(PTRACE_PEEKDATA, pid_, address, nullptr); }

  uint64_t LoadBias(const ElfFile& file) const {
    const std::string path = std::filesystem::canonical(file.path());
    std::istringstream maps(ReadFile("/proc/" + std::to_string(pid_) + "/maps"));
    for (std::string line; std::getline(maps, line);) {
      if (!line.ends_with(path)) continue;
      return std::stoull(line, nullptr, 16) - file.image().FindSegment(PT_LOAD)->p_vaddr;
    }
    FAIL(path, " is not mapped");
    return 0;
  }

 private:
  bool Wait() {
    int status = 0;
    return waitpid(pid_, &status, 0) == pid_ && WIFSTOPPED(status) &&
           ptrace(PTRACE_GETREGS, pid_, nullptr, &regs_) == 0;
  }

  pid_t pid_ = -1;
  user_regs_struct regs_{};
};

bool ConditionHolds(uint8_t condition, uint64_t flags) {
  const auto flag = [&](int bit) { return (flags >> bit & 1) != 0; };
  const bool less = flag(7) != flag(11);
  const std::array tests = {flag(11), flag(0), flag(6), flag(0) || flag(6),
                            flag(7),  flag(2), less,    less || flag(6)};
  return condition == kAlways || tests.at(condition / 2) != (condition % 2 == 1);
}

uint64_t ResultAt(const ExitPoint& exit, const user_regs_struct& r) {
  const std::array values = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp,
                             r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
  return exit.result_is_zero ? 0 : values.at(exit.result_register);
}

class PlanChecker {
 public:
  PlanChecker(const AllocatorPlan& plan, Tracee& tracee, uint64_t bias)
      : plan_(plan), tracee_(tracee), bias_(bias) {
    for (const AllocatorFunction& function : plan.functions) {
      CHECK_MESSAGE(function.exits_complete, function.names.front());
      if (function.signature < Signature::kFree) entries_[function.entry.address] = &function;
      for (const ExitPoint& exit : function.exits) exits_[exit.point.address] = exit.point;
    }
  }

  // For each call of an allocating function, the exit probes that it would hit.
  std::vector<std::vector<ProbePoint>> CheckEveryCall() {
    std::vector<std::vector<ProbePoint>> calls;
    while (tracee_.Step()) {
      if (entries_.contains(Here())) calls.push_back(CheckCall(*entries_.at(Here())));
    }
    return calls;
  }

 private:
  uint64_t Here() const { return tracee_.regs().rip - bias_; }

  std::vector<ProbePoint> CheckCall(const AllocatorFunction& function) {
    INFO(function.names.front());
    const user_regs_struct& regs = tracee_.regs();
    const uint64_t entry_sp = regs.rsp;
    const uint64_t return_address = tracee_.Peek(entry_sp);
    std::vector<ProbePoint> hits;
    std::vector<uint64_t> results;
    bool handed_off = false;
    while (regs.rsp <= entry_sp) {
      const auto fires = [&](const ExitPoint& exit) {
        return exit.point.address == Here() && regs.rsp + exit.frame_bytes == entry_sp &&
               ConditionHolds(exit.condition, regs.eflags);
      };
      if (exits_.contains(Here())) hits.push_back(exits_.at(Here()));
      for (const ExitPoint& exit : function.exits) {
        if (fires(exit)) results.push_back(ResultAt(exit, regs));
      }
      handed_off |= std::ranges::any_of(function.handoffs, fires);
      REQUIRE(tracee_.Step());
      if (!entries_.contains(Here())) continue;
      const uint64_t caller = tracee_.Peek(regs.rsp) - bias_;
      CHECK(results.empty());
      CHECK((regs.rsp == entry_sp ? handed_off : std::ranges::count(plan_.inner_returns, caller)));
    }
    CHECK(regs.rip == return_address);
    CHECK_FALSE(results.empty());
    for (const uint64_t result : results) CHECK(result == regs.rax);
    return hits;
  }

  const AllocatorPlan& plan_;
  Tracee& tracee_;
  uint64_t bias_;
  std::map<uint64_t, const AllocatorFunction*> entries_;
  std::map<uint64_t, ProbePoint> exits_;
};

void CheckPlanByStepping(Allocator kind, const std::string& path, const std::string& program,
                         const std::string& preload = "") {
  ElfFile file(path);
  const AllocatorPlan plan = PlanAllocatorProbes(file);
  CHECK(plan.allocator == kind);
  for (const bool threaded : {false, true}) {
    Tracee tracee(Program(program), preload, threaded);
    const auto calls = PlanChecker(plan, tracee, tracee.LoadBias(file)).CheckEveryCall();
    REQUIRE(calls.size() >= 25);
    // The last call takes the fast path.
    REQUIRE(calls.back().size() == 1);
    CHECK(calls.back().front().emulated);
  }
}

void CheckPreloadedByStepping(Allocator kind, const std::string& name) {
  const std::string path = "/usr/lib/x86_64-linux-gnu/" + name;
  CheckPlanByStepping(kind, path, "calls", path);
}

TEST_CASE("glibc's plan holds") { CheckPreloadedByStepping(Allocator::kGlibc, "libc.so.6"); }

TEST_CASE("static glibc's plan holds") {
  CheckPlanByStepping(Allocator::kGlibc, Program("calls_static"), "calls_static");
}

TEST_CASE("musl's plan holds") {
  CheckPlanByStepping(Allocator::kMusl, "/lib/ld-musl-x86_64.so.1", "calls_musl");
}

TEST_CASE("jemalloc's plan holds") {
  CheckPreloadedByStepping(Allocator::kJemalloc, "libjemalloc.so.2");
}

TEST_CASE("tcmalloc's plan holds") {
  CheckPreloadedByStepping(Allocator::kTcmalloc, "libtcmalloc_minimal.so.4");
}

TEST_CASE("mimalloc's plan holds") {
  CheckPreloadedByStepping(Allocator::kMimalloc, "libmimalloc.so");
}

}  // namespace
}  // namespace profd::test
