#include <sys/resource.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "common/error.h"
#include "daemon/base/log.h"
#include "daemon/base/memory_limit.h"
#include "daemon/base/memory_upkeep.h"
#include "daemon/server.h"
#include "daemon/sources/kernel/bpf_kernel.h"
#include "daemon/sources/kernel/unprivileged_kernel.h"
#include "daemon/sources/library/inject/injector.h"
#include "daemon/watchdog.h"

namespace profd {
namespace {

struct DaemonOptions {
  std::string socket = kDefaultSocket;
  std::string state_dir = "/var/lib/profd";
  std::string config;
  bool check_config = false;
  std::string log_level = "info";
  bool exit_with_stdin = false;
  std::string announce_socket;
};

// Before any thread starts, so that all inherit the mask.
UniqueFd CatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

// Every probe, sampler and mapped file takes a descriptor.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool IsReloadAsked(int signals) {
  signalfd_siginfo signal{};
  return read(signals, &signal, sizeof(signal)) > 0 && signal.ssi_signo == SIGHUP;
}

void Reload(const std::string& path, Collector& collector,
            const std::function<void(const Config&)>& configure) {
  sd_notify(0, ("RELOADING=1\nMONOTONIC_USEC=" + std::to_string(Now() / 1000)).c_str());
  try {
    configure(LoadConfig(path));
    LogInfo("reloaded the config");
  } catch (const Error& error) {
    LogWarning(std::string("keeping the old config: ") + error.what());
    collector.NoteBadReload(error.what());
  }
  sd_notify(0, "READY=1");
}

std::unique_ptr<Kernel> ChooseKernel(const DaemonOptions& options) {
  if (options.announce_socket.empty() || MayUseBpf()) return LoadBpfKernel();
  LetWorkersStayRoot();
  return NewUnprivilegedKernel(options.announce_socket);
}

void RunDaemon(const DaemonOptions& options, const Config& config) {
  TuneAllocator();
  StartLogging(options.log_level);
  const UniqueFd signals = CatchSignals();
  RaiseDescriptorLimit();
  EnsureOwnProc();
  const std::unique_ptr<Kernel> kernel = ChooseKernel(options);
  Profiler profiler(*kernel, "/proc/self/exe", ReadMemoryLimit(), options.state_dir);
  std::error_code error;
  std::filesystem::create_directories(options.state_dir, error);
  if (error) {
    throw Error("cannot create " + options.state_dir + ": " + error.message() +
                "; choose another --state-dir");
  }
  Collector collector(options.state_dir, std::bind_front(&Profiler::RecordFor, &profiler));
  Server server(options.socket, profiler, collector);
  const auto configure = [&](const Config& to) {
    collector.Configure(to);
    profiler.files().debuginfod().Configure(to.debuginfod_url, options.state_dir + "/debuginfod");
  };
  configure(config);
  const std::jthread watchdog = FeedWatchdog([&] { return profiler.last_progress(); });
  LogInfo("listening on " + options.socket);
  sd_notify(0, "READY=1");

  std::vector<int> stop_on{signals.get()};
  if (options.exit_with_stdin) stop_on.push_back(STDIN_FILENO);
  for (server.Run(stop_on); IsReloadAsked(signals.get()); server.Run(stop_on)) {
    Reload(options.config, collector, configure);
  }
  sd_notify(0, "STOPPING=1");
}

int DaemonMain(int argc, char** argv) {
  DaemonOptions options;
  CLI::App app("Profiles live processes for profctl. It runs as root, in the foreground.", "profd");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "profd " PROFD_VERSION);
  app.add_option("--socket", options.socket, "Where to listen")->envname("PROFD_SOCKET");
  app.add_option("--state-dir", options.state_dir, "The daemon's own directory");
  app.add_option("--config", options.config,
                 std::string("Schedules and shipping; ") + kDefaultConfig + " if it exists");
  app.add_flag("--check-config", options.check_config, "Only check the config");
  app.add_option("--log-level", options.log_level, "The least severe messages to log")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  app.add_flag("--exit-with-stdin", options.exit_with_stdin, "Stop when standard input closes");
  // Only `profctl run` gives this, to its private daemon.
  app.add_option("--announce-socket", options.announce_socket)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& shown) {
    return app.exit(shown);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see `profd --help`");
  }
  const Config config =
      LoadConfig(options.check_config && options.config.empty() ? kDefaultConfig : options.config);
  if (options.check_config) {
    std::cout << "the config is valid; schedules: " << config.schedules.size() << '\n';
  } else {
    RunDaemon(options, config);
  }
  return 0;
}

}  // namespace
}  // namespace profd

int main(int argc, char** argv) {
  try {
    profd::RunWorkerIfAsked(argc, argv);
    profd::RunInjectorIfAsked(argc, argv);
    return profd::DaemonMain(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "profd: " << error.what() << '\n';
    return dynamic_cast<const profd::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
