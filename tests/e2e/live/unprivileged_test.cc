#include <sys/stat.h>

#include <filesystem>

#include "tests/e2e/live/live.h"

namespace profd::test {
namespace {

// A copy of the products and programs that any user can reach, and no daemon.
class Unprivileged {
 public:
  Unprivileged() {
    chmod(dir_.path().c_str(), 0777);
    std::filesystem::create_directories(dir_.File("bin"));
    std::filesystem::copy(BuildPath("lib"), dir_.File("lib"),
                          std::filesystem::copy_options::recursive);
    for (const std::string& path :
         {ProfdPath(), ProfctlPath(), Program("catalog"), Program("keeper"),
          Program("family_static"), Program("libpart.so"), Program("no_sockets")}) {
      std::filesystem::copy(path, dir_.File("bin"));
    }
  }

  std::string Path(const std::string& name) const { return dir_.File("bin/" + name); }

  Outcome Run(const Args& arguments, const Args& wrapper = {}) const {
    return RunCommand(
        Concat(Concat(wrapper, {Path("profctl"), "run", "--socket", dir_.File("none")}), arguments),
        {.directory = dir_.path(),
         .user = wrapper.empty() ? std::optional<uid_t>(54321) : std::nullopt});
  }

  JsonReport Allocations(const Args& command, const Args& wrapper = {}) const {
    const std::string file = dir_.File("report.json");
    const Outcome outcome = Run(Concat({"--own-code", "-o", file, "--"}, command), wrapper);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    return JsonReport::Parse(ReadFile(file));
  }

 private:
  TempDir dir_;
};

TEST_CASE("without root, run records a command's heap exactly, and says what it lacks") {
  const Unprivileged user;
  Args wrapper;
  SUBCASE("as an ordinary user") {}
  SUBCASE("as the root of a user namespace") { wrapper = {"unshare", "--map-root-user"}; }
  SUBCASE("as a root with no capabilities") { wrapper = {"setpriv", "--bounding-set=-all"}; }
  const JsonReport calls =
      user.Allocations({"sh", "-c", R"("$0" 10; "$0" 20 & wait)", user.Path("catalog")}, wrapper);
  INFO(calls.text);
  CHECK(calls.metric == "alloc_objects");
  CHECK(calls.accuracy == "exact");
  CHECK(calls.Self("catalog::Index") == 90);
  CHECK(calls.Warns("CPU samples need the daemon"));
}

TEST_CASE("without root, a library that is loaded just before the exit gets its names") {
  const Unprivileged user;
  CHECK(user.Allocations({user.Path("keeper"), user.Path("libpart.so")}).Self("Part") == 1);
}

TEST_CASE("without root, a program that cannot announce itself is unharmed, and is missed aloud") {
  const Unprivileged user;
  Args command;
  SUBCASE("in a sandbox") { command = {user.Path("no_sockets"), "sleep", "1"}; }
  SUBCASE("without our variables") { command = {"env", "-u", "PROFD_RUN", "sleep", "1"}; }
  SUBCASE("as the same file, without the library") {
    command = {"bash", "-c",
               "sleep 0.2; unset LD_PRELOAD; exec bash -c 'until ((SECONDS > 1)); do :; done'"};
  }
  CHECK(user.Allocations(command).accuracy == "partial");
}

TEST_CASE("without root, what the library cannot see is refused or marked") {
  const Unprivileged user;
  const JsonReport calls =
      user.Allocations({"sh", "-c", R"(timeout 1 "$0" tick; true)", user.Path("family_static")});
  CHECK(calls.accuracy == "partial");
  CHECK(calls.Warns("family_static cannot use the in-process library"));
  for (const Args& arguments : {Args{user.Path("family_static")}, Args{"--heap=off", "echo"},
                                Args{"--count-calls=main", "echo"}, Args{"--cpu", "echo"}}) {
    const Outcome refused = user.Run(arguments);
    CHECK(refused.status == 1);
    CHECK(refused.out.empty());
    CheckHas(refused.err, {"sudo"});
  }
}

}  // namespace
}  // namespace profd::test
