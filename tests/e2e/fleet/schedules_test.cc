// Real daemons, each running a schedule over its own workload.

#include <doctest/doctest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <random>

#include "tests/e2e/fleet/rig.h"
#include "tests/support/cgroup.h"

namespace profd::test {
namespace {

struct WorkingHost {
  explicit WorkingHost(int number)
      : name("host" + std::to_string(number)),
        worker(cgroup.Around({Program("worker"), std::to_string(number)})) {}

  std::string Schedule() const {
    return "[labels]\nhost = '" + name + "'\n[[schedule]]\nname = 'work'\nevery = '700ms'\n" +
           "duration = '500ms'\nfreq = 499\nheap = 'off'\ncgroup = '" + cgroup.path() + "'\n";
  }

  std::string name;
  TestCgroup cgroup;
  Child worker;
  TestHost host;
};

// Sends SIGKILL as a thread enters the system call for the nth time.
void KillAt(TestHost& host, const std::string& call, uint32_t nth) {
  const Child tracer({"strace", "-f", "-o", "/dev/null", "-e", "trace=" + call, "-e",
                      "inject=" + call + ":signal=KILL:when=" + std::to_string(nth), "-p",
                      std::to_string(host.process().pid())});
  CHECK(host.process().Wait().signal == SIGKILL);
}

TEST_CASE("--check-config names the line of a mistake") {
  const TempDir dir;
  const auto check = [](const std::string& path) {
    return RunCommand({ProfdPath(), "--check-config", "--config", path});
  };
  CHECK(check(SourcePath("systemd/profd.toml")).status == 0);
  CHECK(check(dir.File("absent.toml")).status == 1);
  const Outcome bad = check(dir.Write("bad.toml", "[store]\n\nmax_age = 'long'\n"));
  CHECK(bad.status == 1);
  CHECK(Contains(bad.err, "bad.toml:3: max_age"));
}

TEST_CASE("a schedule labels what it records, and a bad reload leaves it running") {
  WorkingHost one(1);
  TestHost& host = one.host;
  const std::string notify = host.dir().File("notify");
  sockaddr_un address{.sun_family = AF_UNIX};
  notify.copy(address.sun_path, sizeof(address.sun_path) - 1);
  const UniqueFd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  REQUIRE(bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0);
  const auto notified = [&] {
    std::array<char, 256> text{};
    recv(manager.get(), text.data(), text.size() - 1, 0);
    return std::string(text.data());
  };
  host.Start({.env = {"NOTIFY_SOCKET=" + notify}});
  CHECK(notified() == "READY=1");

  std::string config = one.Schedule() + "labels = { release = 7 }\n";
  config.replace(config.find("'off'"), 5, "'exact'");
  host.Reload(config);
  CHECK(notified().starts_with("RELOADING=1\nMONOTONIC_USEC="));
  CHECK(notified() == "READY=1");
  host.AwaitMoreProfiles(2);
  host.Reload("\nschedules = 1");
  host.AwaitMoreProfiles(2);
  const std::string status = host.ProfctlOk({"status"});
  CHECK_MESSAGE(Contains(status, "profd.toml:2: the file has no 'schedules'"), status);
  CHECK_MESSAGE(Contains(status, "schedule       work: "), status);
  CHECK(host.Status("/schedules/0/stored") >= 3);
  const auto last_start = host.Status("/schedules/0/last_start_ns");
  CHECK(host.Status("/schedules/0/next_start_ns") > last_start);

  const Args labelled = {"report",        "--format", "json",          "--where",
                         "release=7",     "--where",  "host=host1",    "--where",
                         "schedule=work", "--where",  "process=worker"};
  CHECK(JsonReport::Parse(host.ProfctlOk(labelled)).Inclusive("Odd") > 0);
  CHECK(JsonReport::Parse(host.ProfctlOk(Concat(labelled, {"--alloc-objects"}))).Inclusive("Odd") >
        0);
}

TEST_CASE("the fleet's report is the sum of the stores, through outages, lost replies and kills") {
  TestCluster cluster;
  const TempDir dir;
  const std::string certificate = dir.File("server.pem");
  RunOk({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
         "subjectAltName=IP:127.0.0.1", "-keyout", certificate, "-out", certificate});
  Child proxy(ServerCommand({"proxy", std::to_string(cluster.HttpPort()), certificate}));
  const std::string proxy_url = "https://127.0.0.1:" + proxy.ReadLine();
  const std::string credentials = dir.Write("credentials", "shipper:open sesame\r\n");
  const auto shipping = [&](const std::string& url) {
    return "[clickhouse]\nurl = '" + url + "'\nca_file = '" + certificate +
           "'\ncredentials_file = '" + credentials + "'\n";
  };
  std::array<WorkingHost, 3> hosts{WorkingHost(0), WorkingHost(1), WorkingHost(2)};
  const std::array<std::string, 3> urls{cluster.Url(0), cluster.Url(1), proxy_url};
  cluster.Init(hosts[0].host);
  for (size_t i = 0; i < hosts.size(); ++i) {
    hosts[i].host.WriteConfig(hosts[i].Schedule() + shipping(urls[i]));
    hosts[i].host.Start();
  }
  proxy.AwaitLine("lost a reply");

  cluster.Stop(1);
  hosts[1].host.AwaitMoreProfiles(2);
  CHECK(hosts[1].host.Status("/shipping/0/backlog") > 0);
  CHECK(Contains(hosts[1].host.ProfctlOk({"status"}), "no answer from " + urls[1]));
  CHECK(hosts[0].host.Profctl({"report", "--fleet", urls[0]}).status == 1);
  cluster.Start(1);

  std::mt19937 random(doctest::getContextOptions()->rand_seed);
  TestHost& victim = hosts[0].host;
  for (const auto& [call, range] :
       {std::pair{"rename", 2}, {"fsync", 3}, {"sendto", 8}, {"recvfrom", 8}}) {
    KillAt(victim, call, 1 + random() % range);
    victim.Start();
  }
  victim.AwaitMoreProfiles(1);

  Args files;
  for (size_t i = 0; i < hosts.size(); ++i) hosts[i].host.Reload(shipping(urls[i]));
  for (const WorkingHost& each : hosts) {
    each.host.AwaitShipped();
    CHECK(each.host.Status("/shipping/0/dropped") == 0);
    files = Concat(files, each.host.StoredFiles());
  }
  CHECK(cluster.Count("uniqExact(profile) FROM profd.samples") == files.size());
  for (const size_t shard : {0, 1})
    CHECK(cluster.Count("count() FROM profd.samples_local", shard) > 0);
  const Args fleet = {"--fleet", proxy_url, "--ca-file", certificate, "--credentials", credentials};
  for (const Args& view :
       {Args{"--by-line"}, Args{"--by-object", "--samples"}, Args{"--by-label", "host"}}) {
    const Args report = Concat({"report", "--format", "json"}, view);
    CHECK(Figures(victim.ProfctlOk(Concat(report, fleet))) ==
          Figures(victim.ProfctlOk(Concat(report, files))));
  }
  const auto odd = JsonReport::Parse(
      victim.ProfctlOk(Concat({"report", "--format", "json", "--where", "host=host1"}, fleet)));
  CHECK(odd.Inclusive("Odd") > 0);
  CHECK(odd.Inclusive("Even") == 0);

  CHECK(Contains(victim.Profctl({"report", "--fleet", proxy_url}).err, "certificate"));
  dir.Write("credentials", "shipper:guess");
  CHECK(Contains(victim.Profctl(Concat({"report"}, fleet)).err, "check the credentials"));
}

}  // namespace
}  // namespace profd::test
