#include <doctest/doctest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/io.h"
#include "common/protocol.h"
#include "common/unique_fd.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/formats/tree_encoding.h"
#include "tests/support/daemon.h"
#include "tests/unit/profile/dump.h"

namespace profd::test {
namespace {

// `use` is connect or bind.
UniqueFd SocketAt(const std::string& path, int (*use)(int, const sockaddr*, socklen_t)) {
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  REQUIRE(use(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0);
  return fd;
}

std::string ReceiveLine(int fd) {
  std::string line;
  for (char byte = 0; read(fd, &byte, 1) == 1 && byte != '\n';) line += byte;
  return line;
}

std::string ReportBytes(const TestDaemon& daemon, const std::string& fields) {
  const UniqueFd fd = SocketAt(daemon.socket(), connect);
  SendAll(fd.get(), R"({"version":1,"command":"report")" + fields + "}\n");
  std::string bytes(DecodeReply(ReceiveLine(fd.get())).profile_bytes, '\0');
  REQUIRE(recv(fd.get(), bytes.data(), bytes.size(), MSG_WAITALL) == std::ssize(bytes));
  return bytes;
}

}  // namespace

TEST_CASE("a client gets pprof unless it asks for the tree, and both say the same") {
  TestDaemon daemon;
  const Recorded run = daemon.Run({"--heap", "exact"}, {"ls", "-l", "/"});
  const std::string pprof = ReportBytes(daemon, "");
  REQUIRE(IsGzip(pprof));
  CHECK(Gunzip(pprof) == Gunzip(ReadFile(run.source)));
  const Profile profile = ReadPprof(pprof);
  CHECK(profile.samples.size() > 10);
  const std::string tree = ReportBytes(daemon, R"(,"tree_version":1)");
  CHECK(Dump::Of(ReadTree(tree)) == Dump::Of(profile));
  CHECK(ReportBytes(daemon, R"(,"tree_version":99)") == tree);
}

TEST_CASE("profctl asks for the tree, and reads an older daemon's pprof all the same") {
  const DaemonClient client;
  const UniqueFd listener = SocketAt(client.socket(), bind);
  REQUIRE(listen(listener.get(), 1) == 0);
  Child profctl(client.ProfctlCommand({"report", "r1", "--format", "json"}));
  const UniqueFd connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  CHECK(DecodeRequest(ReceiveLine(connection.get())).tree_version == kTreeVersion);
  const std::string file = SourcePath("tests/unit/profile/version1.pb.gz");
  const std::string saved = ReadFile(file);
  SendAll(connection.get(), R"({"profile_bytes":)" + std::to_string(saved.size()) +
                                R"(,"recordings":[{"id":"r1","state":"exited"}],"version":1})" +
                                "\n" + saved);
  CHECK(profctl.Wait().out == client.ProfctlOk({"report", file, "--format", "json"}));
}

TEST_CASE("--children is refused if an older daemon has ignored it") {
  const DaemonClient client;
  const UniqueFd listener = SocketAt(client.socket(), bind);
  REQUIRE(listen(listener.get(), 1) == 0);
  Child profctl(client.ProfctlCommand({"attach", std::to_string(getpid()), "--children"}));
  for (const Command command : {Command::kAttach, Command::kDetach}) {
    const UniqueFd connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    CHECK(DecodeRequest(ReceiveLine(connection.get())).command == command);
    SendAll(connection.get(), R"({"recordings":[{"id":"r1"}],"version":1})"
                              "\n");
  }
  const Outcome refused = profctl.Wait();
  CHECK(refused.status == 1);
  CHECK(Contains(refused.err, "too old for --children"));
}

}  // namespace profd::test
