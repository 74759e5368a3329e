// What needs a whole machine, or systemd. The last two cases stop the service.

#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/e2e/guest/known_answers.h"
#include "tests/e2e/guest/service.h"

namespace profd::test {
namespace {

constexpr const char* kConfigFile = "/etc/profd/profd.toml";

struct System : Service {
  Recorded AttachScope(const Args& scope) const {
    const std::string id = ProfctlOk(Concat({"attach"}, scope));
    return {socket(), id.substr(0, id.find('\n'))};
  }

  // A copy that any user may run, wherever the build lies.
  std::string Copy(const std::string& name) const {
    std::filesystem::copy(Program("known_answers"), dir().File(name));
    return dir().File(name);
  }
};

Args AsUser(const std::string& user, const Args& command) {
  return Concat({"setpriv", "--reuid", user, "--regid", user, "--init-groups"}, command);
}

}  // namespace

TEST_CASE_FIXTURE(System, "the package holds all that an operator needs") {
  const std::string files = RunOk({"dpkg", "-L", "profd"}).out;
  for (const char* file : {"man1/profctl.1.gz", "man8/profd.8.gz", "completions/profctl",
                           "vendor-completions/_profctl", "libprofd_preload.so"}) {
    CHECK_MESSAGE(Contains(files, file), file);
  }
  CHECK(Contains(ReadFile("/var/lib/dpkg/info/profd.conffiles"), kConfigFile));
  CHECK(RunOk({"stat", "-c%U:%G %a", kServiceSocket}).out == "root:profd 660\n");
  CHECK_FALSE(Contains(ProfctlOk({"doctor"}), "FAIL"));
}

TEST_CASE_FIXTURE(System, "--all, --name and --unit see what starts later, also after a restart") {
  const std::string gate = dir().File("gate");
  RunOk({"mkfifo", gate});
  std::ofstream("/run/systemd/system/spinner.service")
      << "[Service]\nExecStart=/bin/sh -c 'read go <" << gate << "; " << Copy("in_unit")
      << " spin; touch " << dir().File("spun") << "; sleep 1000'\n";
  const auto restart_and_spin = [&] {
    RunOk({"systemctl", "stop", "spinner"});
    RunOk({"systemctl", "start", "spinner"});
    // Under emulation the daemon can be seconds behind.
    CatchUp();
    std::ofstream(gate) << "\n";
    REQUIRE(Eventually([&] { return std::filesystem::remove(dir().File("spun")); }));
  };
  restart_and_spin();
  Child earlier({Copy("wanted_earlier"), "spin_and_stay"});
  AwaitReady(earlier);
  const Recorded all = AttachScope({"--all"});
  const Recorded name = AttachScope({"--name", "^wanted"});
  const Recorded unit = AttachScope({"--unit", "spinner"});
  Go(earlier);
  AwaitReady(earlier);
  CatchUp();
  earlier.Wait();
  RunOk({Copy("wanted_later"), "spin"});
  restart_and_spin();
  for (const Recorded* recorded : {&all, &name, &unit}) ProfctlOk({"detach", recorded->source});
  RunOk({"systemctl", "stop", "spinner"});

  const auto spinners = [](const Recorded& recorded) {
    const FoldedStacks samples = recorded.Folded("samples", {"--by-process"});
    INFO(samples.text);
    std::map<std::string, int64_t> by_process;
    for (const auto& [stack, count] : samples.stacks) {
      if (Contains(stack, ";main;Outer;Spin"))
        by_process[stack.substr(0, stack.find_first_of(" ;"))] += count;
    }
    std::string names;
    for (const auto& [process, count] : by_process) {
      CHECK(count >= 20);
      names += process + " ";
    }
    return names;
  };
  CHECK(spinners(all) == "in_unit wanted_earlier wanted_later ");
  CHECK(spinners(name) == "wanted_earlier wanted_later ");
  CHECK(spinners(unit) == "in_unit ");
  CHECK(all.Json("samples", {"--by-label", "unit"}).SelfContaining("spinner.service") >= 20);
  CHECK(all.Json("samples").Has("do_syscall_64"));
}

TEST_CASE_FIXTURE(System,
                  "a member of the group profiles their own processes, and no one else may") {
  RunOk({"useradd", "-U", "-Gprofd", "member"});
  RunOk({"useradd", "-U", "outsider"});
  const auto refusal = [&](const std::string& user, const Args& arguments) {
    const Outcome outcome = RunCommand(AsUser(user, ProfctlCommand(arguments)));
    CHECK(outcome.status == 1);
    return outcome.err;
  };
  CHECK(Contains(refusal("outsider", {"status"}), "no permission"));
  CHECK(Contains(refusal("member", {"attach", "1"}), "permission denied"));
  CHECK(Contains(refusal("member", {"attach", "--all"}), "permission denied"));

  const std::string program = Copy("own");
  RunOk(AsUser("member", ProfctlCommand({"run", "--freq", "99", program, "heap"})));
  const Args report = {"report", "--format", "json", "--alloc-objects"};
  CHECK(JsonReport::Parse(RunOk(AsUser("member", ProfctlCommand(report))).out).Self("Churn") ==
        2000);
}

TEST_CASE_FIXTURE(System,
                  "the unit's capabilities suffice to inject into a user's confined process") {
  const std::string input = dir().File("input");
  const std::string output = dir().Write("output", "");
  RunOk({"mkfifo", input});
  RunOk({"systemd-run", "-uconfined", "-pUser=nobody", "-pLockPersonality=yes",
         "-pStandardInput=file:" + input, "-pStandardOutput=file:" + output, Copy("confined"),
         "heap"});
  std::ofstream go(input);
  REQUIRE(Eventually([&] { return Contains(ReadFile(output), "ready"); }));
  const pid_t pid = std::stoi(RunOk({"systemctl", "show", "-PMainPID", "confined"}).out);
  const Recorded recorded = Attach(pid, {"--inject", "--heap", "exact", "--freq", "0"});
  CHECK(Contains(ReadFile("/proc/" + std::to_string(pid) + "/maps"), "libprofd_preload"));
  go << "\n" << std::flush;
  REQUIRE(Eventually([&] { return kill(pid, 0) != 0; }));
  CHECK(recorded.Json("alloc_objects").Self("Churn") == 2000);
}

TEST_CASE_FIXTURE(System, "a reload takes a good config, refuses a bad one, and keeps recordings") {
  const std::string example = ReadFile(kConfigFile);
  const std::string pid = Property("MainPID");
  const Recorded recorded = AttachScope({"--name", "^nothing$"});
  std::ofstream(kConfigFile)
      << "[[schedule]]\nname = 'us'\nevery = '4s'\nduration = '2s'\nunit = 'suite.service'\n";
  RunOk({"systemctl", "reload", "profd"});
  CHECK(Eventually(
      [&] {
        return Profctl({"report", "--since", "1h"}).status == 0;
      },
      3 * kPatience));
  std::ofstream(kConfigFile) << "rubbish";
  CHECK(RunCommand({"systemctl", "reload", "profd"}).status != 0);
  std::ofstream(kConfigFile) << example;
  RunOk({"systemctl", "reload", "profd"});
  CHECK(Property("MainPID") == pid);
  ProfctlOk({"detach", recorded.source});
}

TEST_CASE_FIXTURE(System, "a killed service is restarted, and its target runs on") {
  CHECK(Property("NRestarts") == "0");
  Child program(KnownAnswers("heap"));
  AwaitReady(program);
  Attach(program.pid(), {"--heap", "exact"});
  kill(std::stoi(Property("MainPID")), SIGKILL);
  CHECK(program.Wait().status == 0);
  CHECK(Eventually([] { return Property("NRestarts") == "1"; }));
  RunOk({"systemctl", "start", "profd"});
  CHECK(Profctl({"status"}).status == 0);
}

TEST_CASE_FIXTURE(System, "the service stops cleanly") {
  RunOk({"systemctl", "stop", "profd"});
  CHECK(Property("Result") == "success");
  CHECK_FALSE(std::filesystem::exists(kServiceSocket));
}

}  // namespace profd::test
