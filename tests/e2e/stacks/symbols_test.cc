// Names and lines, from files in every state.

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "common/io.h"
#include "tests/e2e/stacks/stack_checks.h"

namespace profd::test {
namespace {

// The row of --by-line for a marked line of sources.cc.
std::string MarkedRow(const std::string& mark) {
  const std::string path = SourcePath("tests/e2e/stacks/programs/sources.cc");
  const std::string text = ReadFile(path);
  const std::string before = text.substr(0, text.find("// line: " + mark));
  return "sources.cc:" + std::to_string(1 + std::count(before.begin(), before.end(), '\n'));
}

int64_t InclusiveOfLine(const JsonReport& lines, const std::string& mark) {
  int64_t samples = 0;
  for (const JsonReport::Row& row : lines.rows) {
    if (Contains(row.name + " ", MarkedRow(mark) + " ")) samples += row.inclusive;
  }
  return samples;
}

void CheckSourceNames(const Recorded& run) {
  const FoldedStacks folded = run.Folded("samples");
  CheckPath(folded, "Overloaded(float)", FromMain("Overloaded(int);Overloaded(float)"));
  CheckPath(folded, "shapes::EndsInCall(long)", FromMain("Host();shapes::EndsInCall(long)"));
  for (const std::string name :
       {"Foo<(Kind)0>::Bar()", "Split(bool)", "Cloned(long, long const*)"}) {
    CheckPath(folded, name + ";Spin(long)", FromMain(name + ";Spin(long)"));
  }
}

}  // namespace

TEST_CASE("overloaded, inlined and split functions have their source's names and lines") {
  const TestDaemon daemon;
  for (const std::string program : {"sources", "sources_dwarf4"}) {
    INFO(program);
    const std::string symbols = RunOk({"nm", Program(program)}).out;
    REQUIRE(Contains(symbols, "Splitb.cold"));
    REQUIRE(Contains(symbols, "ClonedlPKl.constprop"));
    const Recorded run = daemon.AttachAndRun(CpuOnly(), {Program(program)});
    CheckSourceNames(run);

    const JsonReport lines = run.Json("samples", {"--by-line"});
    INFO(lines.text);
    CHECK(InclusiveOfLine(lines, "call") >= kEnoughSamples);
    CHECK(InclusiveOfLine(lines, "inlined") == InclusiveOfLine(lines, "call"));
    CHECK(InclusiveOfLine(lines, "next") <= 1);
    for (const std::string format : {"table", "json", "callgrind"}) {
      const std::string text = run.Report({"--format", format, "--limit", "0"});
      CHECK_MESSAGE(Contains(text, "Foo<(Kind)0>::Bar()"), text);
      CHECK_MESSAGE(Contains(text, "shapes::EndsInCall(long)"), text);
    }
  }
}

TEST_CASE("a program that exits after 20 ms, and is then deleted, has names") {
  TestDaemon daemon;
  const std::string program = daemon.dir().File("brief");
  std::filesystem::copy(Program("sources"), program);
  const Recorded run = daemon.AttachAndRun(CpuOnly(), {program, "4"});
  std::filesystem::remove(program);
  CHECK(run.Folded("samples").Through("Spin(long)") >= kEnoughSamples / 2);
  const Args often = {"--heap", "off", "--freq", "4999"};
  CheckPath(daemon.Run(often, {Program("sources"), "4"}).Folded("samples"), "Spin(long)",
            "_start;__libc_start_main;__libc_start_call_main;main");
}

TEST_CASE("a program that was deleted or replaced keeps its own symbols and path") {
  const TestDaemon daemon;
  for (const bool replaced : {false, true}) {
    INFO("replaced: ", replaced);
    const std::string path = daemon.dir().File("app");
    std::filesystem::copy(Program("sources"), path);
    Child program({path});
    AwaitReady(program);
    std::filesystem::remove(path);
    if (replaced) std::filesystem::copy(Program("frames"), path);
    const Recorded run = daemon.Attach(program.pid(), CpuOnly());
    REQUIRE(program.Wait().status == 0);
    CheckSourceNames(run);
    const JsonReport objects = run.Json("samples", {"--by-object"});
    CHECK_MESSAGE(objects.Has(path), objects.text);
  }
}

TEST_CASE("a stripped program has a row for each function, until its debug file is there") {
  const TestDaemon daemon;
  const std::string program = daemon.dir().File("app");
  const std::string debug_file = daemon.dir().File("app.debug");
  RunOk({"objcopy", "--only-keep-debug", "--compress-debug-sections", Program("sources"),
         debug_file});
  RunOk({"objcopy", "-S", "--add-gnu-debuglink=" + debug_file, Program("sources"), program});
  std::filesystem::permissions(debug_file, std::filesystem::perms::owner_read);
  CheckSourceNames(daemon.AttachAndRun(CpuOnly(), {program}));

  const std::string bare = daemon.dir().File("bare");
  RunOk({"objcopy", "-S", Program("sources"), bare});
  const std::string symbols = RunOk({"nm", Program("sources")}).out;
  const std::string line = symbols.substr(symbols.find(" t _ZL4Spinl") - 16, 16);
  const JsonReport rows = daemon.AttachAndRun(CpuOnly(), {bare}).Json("samples");
  CHECK_MESSAGE(
      rows.Inclusive("bare+0x" + line.substr(line.find_first_not_of('0'))) > rows.total * 9 / 10,
      rows.text);
}

TEST_CASE("a library loaded where another was unloaded has its own names and rows") {
  const TestDaemon daemon;
  for (const std::string unwind : kUnwindModes) {
    INFO("--unwind ", unwind);
    const Recorded run = daemon.AttachAndRun(
        CpuOnly(unwind), {Program("loader"), Program("first.so"), Program("other.so")});
    std::istringstream output(run.outcome.out);
    std::string ready;
    std::string first_address;
    std::string other_address;
    output >> ready >> first_address >> other_address;
    REQUIRE(first_address == other_address);

    const FoldedStacks folded = run.Folded("samples");
    CheckPath(folded, "FirstWork", FromMain("UseFirst;Use;Enter;FirstWork"));
    CheckPath(folded, "OtherWork", FromMain("UseOther;Use;Enter;OtherWork"));
    CheckPath(folded, "OnLoad", "_start");
    CHECK_MESSAGE(folded.Complete() == folded.total, folded.text);
  }
}

TEST_CASE("the symbol worker ends when the daemon is killed") {
  TestDaemon daemon;
  Child program({Program("sources")});
  AwaitReady(program);
  daemon.Attach(program.pid(), CpuOnly());
  const std::string worker = RunOk({"pgrep", "-P", std::to_string(daemon.pid())}).out;
  const std::string status = "/proc/" + std::to_string(std::stoi(worker)) + "/status";
  CHECK(Contains(ReadFile(status), "Uid:\t65534"));
  daemon.Kill();
  CHECK(Eventually([&] { return Contains(TryReadFile(status).value_or("zombie"), "zombie"); }));
}

}  // namespace profd::test
