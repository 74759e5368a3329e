#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <random>
#include <thread>

#include "symbolizer/answer_checks.h"
#include "symbolizer/unwind/call_frames.h"
#include "symbolizer/unwind/unwind_table.h"
#include "symbolizer/worker/messages.h"
#include "tests/unit/symbolizer/helpers.h"

namespace profd::test {
namespace {

std::string OwnChildren() { return ReadFile("/proc/thread-self/children"); }

std::string NameOfMain(Symbolizer& symbolizer, Symbolizer::Handle file) {
  const std::vector<uint64_t> addresses = AddressesOfFunction(Program("names"), "main");
  return symbolizer.Symbolize(file, addresses).front().back().function;
}

// A shell script in the worker's place. It starts well, then goes on with `commands`.
std::string FakeWorker(const TempDir& dir, const std::string& commands) {
  std::string path = dir.Write("worker",
                               "#!/bin/sh\n"
                               R"(printf '\1\0\0\0\0\0\0\0\0' >&3)"
                               "\n" +
                                   commands + "\n");
  chmod(path.c_str(), 0700);
  return path;
}

std::vector<unwind_row> RowsOf(Symbolizer& symbolizer, Symbolizer::Handle file) {
  std::vector<unwind_row> rows;
  symbolizer.ReadUnwindTable(file, [&](const UnwindTable& piece) {
    rows.insert(rows.end(), piece.rows.begin(), piece.rows.end());
  });
  return rows;
}

}  // namespace

TEST_CASE("the worker has no privileges, no terminal and none of our descriptors") {
  const UniqueFd inheritable(open("/dev/zero", O_RDONLY));
  Symbolizer symbolizer(WorkerPath());
  symbolizer.Summarize(AddPath(symbolizer, Program("names")));
  const pid_t worker = std::stoi(OwnChildren());
  const std::string proc = "/proc/" + std::to_string(worker);
  const std::string status = ReadFile(proc + "/status");
  CHECK_FALSE(Contains(status, "Uid:\t0"));
  CHECK(Contains(status, "CapPrm:\t0000000000000000"));
  CHECK(Contains(status, "NoNewPrivs:\t1"));
  CHECK(Contains(status, "Seccomp:\t2"));
  CHECK(getsid(worker) == worker);
  for (const auto& fd : std::filesystem::directory_iterator(proc + "/fd")) {
    CHECK(std::filesystem::read_symlink(fd).string() != "/dev/zero");
  }
}

TEST_CASE("a killed worker is replaced, and none outlives its files") {
  Symbolizer symbolizer(WorkerPath());
  const auto file = AddPath(symbolizer, Program("names"));
  for (int round = 0; round < 3; ++round) {
    CHECK(NameOfMain(symbolizer, file) == "main");
    kill(std::stoi(OwnChildren()), SIGKILL);
  }
  symbolizer.Remove(file);
  CHECK(OwnChildren().empty());
  CHECK_THROWS_AS(symbolizer.Summarize(file), Error);
}

TEST_CASE("closing a file does not keep an idle worker alive") {
  Symbolizer symbolizer(WorkerPath());
  const auto closed = AddPath(symbolizer, Program("names"));
  symbolizer.Summarize(closed);
  symbolizer.Summarize(AddPath(symbolizer, Program("names")));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  symbolizer.Remove(closed);
  CHECK_FALSE(OwnChildren().empty());
  symbolizer.StopIfIdle(200 * kMillisecond);
  CHECK(OwnChildren().empty());
}

TEST_CASE("a worker that crashes, stalls or talks nonsense gives an error") {
  const TempDir dir;
  const auto fails_with = [&](const std::string& commands, int64_t patience, const char* message) {
    Symbolizer symbolizer(FakeWorker(dir, commands), patience);
    const auto file = AddPath(symbolizer, Program("names"));
    CHECK_THROWS_WITH_AS(symbolizer.Summarize(file), doctest::Contains(message), Error);
  };
  fails_with("exit 1", Symbolizer::kPatience, "names: the symbol worker crashed");
  fails_with("exec sleep 100", 50 * kMillisecond, "took too long");
  fails_with("echo nonsense >&3; exec sleep 100", Symbolizer::kPatience, "too large");
  fails_with(R"(printf '\2\0\0\0\0\0\0\0\0\7' >&3; exec sleep 100)", Symbolizer::kPatience,
             "malformed");
  CHECK(OwnChildren().empty());
}

TEST_CASE("a question that crashed a fresh worker is not asked again") {
  const TempDir dir;
  Symbolizer symbolizer(FakeWorker(dir, "echo started >>" + dir.File("log")));
  const auto file = AddPath(symbolizer, Program("names"));
  for (int round = 0; round < 3; ++round) CHECK_THROWS_AS(symbolizer.Summarize(file), Error);
  CHECK(ReadFile(dir.File("log")) == "started\n");
}

TEST_CASE("answers that break a promise are refused") {
  CHECK_THROWS_AS(CheckAnswer(UnwindTable{.rows = {{.pc = 2}, {.pc = 1}}}), Error);
  CHECK_THROWS_AS(CheckAnswer(UnwindTable{.rows = {{.rule = {.kind = UNWIND_OFFSET}}}}), Error);
  CHECK_THROWS_AS(CheckAnswer(std::vector<SourceFrames>(1), 1), Error);
  CHECK_THROWS_AS(CheckAnswer(ElfSummary{.build_id = "../x"}), Error);
  CHECK_THROWS_AS(CheckAnswer(std::vector<FunctionEntry>{{"f", {.file_offset = 9}}}, 9), Error);

  const std::string encoded = wire::Encode(ElfSummary{"ab", "name", {"libc"}, {{1, 2, 3}}});
  CHECK(wire::Encode(wire::Decode<ElfSummary>(encoded)) == encoded);
  for (size_t size = 0; size < encoded.size(); ++size) {
    CHECK_THROWS_AS(wire::Decode<ElfSummary>(encoded.substr(0, size)), Error);
  }
}

TEST_CASE("a corrupt or truncated file costs its own names and nothing else") {
  const TempDir dir;
  Symbolizer symbolizer(WorkerPath());
  const auto good = AddPath(symbolizer, Program("names"));
  CHECK_THROWS_WITH(symbolizer.Summarize(AddPath(symbolizer, dir.Write("text", "hello"))),
                    doctest::Contains("text: not an ELF file"));

  const std::string original = ReadFile(Program("names"));
  const std::vector<uint64_t> addresses = AddressesOfSection(Program("names"), ".text");
  std::mt19937 random(3);
  int answered = 0;
  for (int round = 0; round < 150; ++round) {
    std::string bytes = original.substr(0, round % 5 == 0 ? 1 + random() % original.size() : -1);
    for (int i = 0; i < 40; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto mutant = AddPath(symbolizer, dir.Write("mutant", bytes));
    try {
      symbolizer.Summarize(mutant);
      RowsOf(symbolizer, mutant);
      answered += symbolizer.Symbolize(mutant, addresses).size() == addresses.size();
    } catch (const Error& error) {
      CHECK_FALSE_MESSAGE(Contains(error.what(), "took too long"), "round ", round);
    }
    symbolizer.Remove(mutant);
    REQUIRE(NameOfMain(symbolizer, good) == "main");
  }
  CHECK(answered > 75);
}

TEST_CASE("threads share a symbolizer") {
  Symbolizer symbolizer(WorkerPath());
  const auto work = [&] {
    int right = 0;
    for (int round = 0; round < 10; ++round) {
      const auto file = AddPath(symbolizer, Program("names"));
      right += NameOfMain(symbolizer, file) == "main";
      symbolizer.Remove(file);
    }
    return right;
  };
  std::future<int> other = std::async(std::launch::async, work);
  CHECK(work() == 10);
  CHECK(other.get() == 10);
}

TEST_CASE("a file whose worker is stuck holds up no other file") {
  const TempDir dir;
  const std::string stuck_once = "mkdir " + dir.File("stuck") + " 2>/dev/null && exec sleep 100\n";
  const std::string script =
      dir.Write("worker", "#!/bin/sh\n" + stuck_once + "exec " + WorkerPath() + " \"$@\"\n");
  chmod(script.c_str(), 0700);
  Symbolizer symbolizer(script);
  const auto slow = AddPath(symbolizer, Program("names"));
  std::promise<pid_t> thread;
  auto stuck = std::async(std::launch::async, [&] {
    thread.set_value(gettid());
    return NameOfMain(symbolizer, slow);
  });
  const std::string task = "/proc/self/task/" + std::to_string(thread.get_future().get());
  REQUIRE(Eventually([&] { return std::filesystem::exists(dir.File("stuck")); }));

  CHECK(NameOfMain(symbolizer, AddPath(symbolizer, Program("names"))) == "main");
  CHECK(stuck.wait_for(std::chrono::seconds(0)) == std::future_status::timeout);
  kill(std::stoi(ReadFile(task + "/children")), SIGKILL);
  CHECK_THROWS_AS(stuck.get(), WorkerFailure);
}

TEST_CASE("the vDSO is read from a copy in memory") {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
  REQUIRE(write(copy.get(), header, size) == static_cast<ssize_t>(size));
  const std::vector<uint64_t> addresses =
      AddressesOfFunction("/proc/self/fd/" + std::to_string(copy.get()), kVdsoClock);

  Symbolizer symbolizer(WorkerPath());
  const auto file = symbolizer.Add(std::move(copy), "[vdso]");
  CHECK(symbolizer.Symbolize(file, addresses).front().back().function == kVdsoClockName);
  CHECK(RowsOf(symbolizer, file).size() > kVdsoRowsAbove);
}

TEST_CASE("a long table arrives whole, in pieces") {
  Symbolizer symbolizer(WorkerPath());
  ElfFile file(kLargeProgram);
  const std::vector<unwind_row> expected = BuildUnwindTable(file).rows;
  REQUIRE(expected.size() > kRowsPerPiece);
  const auto same = [](unwind_row a, unwind_row b) {
    return a.pc == b.pc && SameRule(a.rule, b.rule);
  };
  CHECK(std::ranges::equal(RowsOf(symbolizer, AddPath(symbolizer, kLargeProgram)), expected, same));
}

}  // namespace profd::test
