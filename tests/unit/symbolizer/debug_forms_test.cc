// However debug information is stored, each address gets the frames that the plain form gives.

#include <fmt/format.h>

#include <filesystem>

#include "symbolizer/unwind/call_frames.h"
#include "symbolizer/unwind/unwind_table.h"
#include "tests/unit/symbolizer/helpers.h"

namespace profd::test {
namespace {

// Runs shell commands in a folder that the worker cannot enter.
class Workshop {
 public:
  Workshop() {
    std::filesystem::permissions(dir_.path(), std::filesystem::perms::owner_all);
    for (const std::string name : {"names.cc", "second_unit.cc"}) {
      std::filesystem::copy(SourcePath("tests/unit/symbolizer/programs/" + name), dir_.path());
    }
  }

  void Do(const std::string& script) const {
    RunOk({"bash", "-ec", script}, {.directory = dir_.path()});
  }

  void Build(const std::string& compiler, const std::string& program) const {
    Do(compiler + " -O2 -g -c second_unit.cc names.cc; c++ second_unit.o names.o -o " + program);
  }

  std::string File(const std::string& name) const { return dir_.File(name); }

  struct Names {
    std::string lines;  // One for each address.
    std::string functions;
    std::string problems;
  };

  Names NamesOf(const std::string& program) const {
    Symbolizer symbolizer(WorkerPath());
    const auto file = AddPath(symbolizer, File(program));
    Names names;
    for (const auto& frames :
         symbolizer.Symbolize(file, AddressesOfSection(File(program), ".text"))) {
      if (Contains(frames.back().function, "+0x")) continue;
      for (const SourceFrame& frame : frames) {
        names.lines += fmt::format("{} {}:{} from {}:{}; ", frame.function, frame.file, frame.line,
                                   frame.function_file, frame.function_line);
      }
      names.lines += "\n";
      names.functions += frames.back().function + "\n";
    }
    for (const std::string& problem : symbolizer.DebugInfoProblems(file)) {
      names.problems += problem + "\n";
    }
    return names;
  }

  void CheckSameAsPlain(const std::string& program) const {
    const Names expected = NamesOf("plain");
    const Names found = NamesOf(program);
    REQUIRE(Contains(expected.lines, "Local(short) " + File("names.cc")));
    REQUIRE(Contains(expected.lines, "Scale(long) " + File("second_unit.cc")));
    const size_t same =
        std::ranges::mismatch(found.lines, expected.lines).in1 - found.lines.begin();
    const size_t line = expected.lines.rfind('\n', same) + 1;
    CHECK_MESSAGE(found.lines.substr(line, 500) == expected.lines.substr(line, 500), program);
    CHECK_MESSAGE(found.problems == "", program);
  }

  // Overwrites bytes of a section as it is stored.
  void Damage(const std::string& program, const std::string& section, size_t offset,
              const std::string& bytes) const {
    const size_t start = ElfFile(File(program)).image().FindSection(section)->header.sh_offset;
    dir_.Write(program, ReadFile(File(program)).replace(start + offset, bytes.size(), bytes));
  }

 private:
  TempDir dir_;
};

constexpr const char* kMakeMiniDebugInfo =
    "objcopy --only-keep-debug plain mini; objcopy -g mini; xz mini; "
    "objcopy -S --add-section .gnu_debugdata=mini.xz plain app";

}  // namespace

TEST_CASE_FIXTURE(Workshop, "compressed DWARF is read, in a program and in its debug files") {
  Build("g++", "plain");
  for (const std::string form : {"zlib", "zlib-gnu", "zstd"}) {
    INFO(form);
    const std::string compress = "objcopy --compress-debug-sections=" + form;
    Do(compress + " plain inside; ! cmp -s plain inside");
    CheckSameAsPlain("inside");
    for (const std::string dwz : {"true", "dwz", "dwz --dwarf-5"}) {
      INFO(dwz);
      Do("rm -f shared; objcopy --only-keep-debug plain app.debug; cp app.debug twin; " + dwz +
         " -m shared app.debug twin; test ! -e shared || " + compress + " shared; " + compress +
         " app.debug; objcopy -S --add-gnu-debuglink=app.debug plain app");
      CheckSameAsPlain("app");
    }
  }
  Do("rm shared");
  CHECK(NamesOf("app").problems == "the file that dwz made, shared, was not found\n");
  Do("printf 'shared\\0ID' >link; objcopy -S --add-section .gnu_debugaltlink=link plain bare");
  CHECK(NamesOf("bare").problems == "");
}

TEST_CASE_FIXTURE(Workshop, "split DWARF is read, from .dwo files and from packages") {
  for (const auto& tools : std::vector<std::pair<std::string, std::string>>{
           {"g++ -gdwarf-4", "dwp"},
           // No tool in Debian 12 can package this one: dwp lacks DWARF 5, and llvm-dwp hangs.
           {"g++ -gdwarf-5 -ffunction-sections", ""},
           {"clang++ -gdwarf-4 -ffunction-sections", "llvm-dwp"},
           {"clang++ -gdwarf-5", "llvm-dwp"}}) {
    const auto& [compiler, packer] = tools;
    INFO(tools.first);
    Build(compiler, "plain");
    Build(compiler + " -gsplit-dwarf", "app");
    CheckSameAsPlain("app");
    Do("mkdir -p moved; cp app moved; mv *.dwo moved");
    CheckSameAsPlain("moved/app");
    CHECK(Contains(NamesOf("app").problems, "split DWARF is missing"));
    CHECK(NamesOf("app").functions == NamesOf("plain").functions);
    if (packer.empty()) continue;
    Do(packer + " -o app.dwp moved/*.dwo");
    CheckSameAsPlain("app");
    Do("objcopy --compress-debug-sections=zstd app.dwp");
    CheckSameAsPlain("app");
    Do("rm app.dwp");
  }
}

TEST_CASE_FIXTURE(Workshop, "a stripped file has the names in its .gnu_debugdata") {
  Build("g++", "plain");
  Do(kMakeMiniDebugInfo);
  CHECK(NamesOf("app").functions == NamesOf("plain").functions);
  Damage("app", ".gnu_debugdata", 100, "damage");
  CHECK(NamesOf("app").problems == ".gnu_debugdata cannot be read: its xz data is damaged\n");
  Do("head -c 70M /dev/zero | xz -0 >bomb; objcopy --update-section .gnu_debugdata=bomb app");
  CHECK(Contains(NamesOf("app").problems, "xz data would expand to over 64 MiB"));
}

TEST_CASE_FIXTURE(Workshop, "a section that cannot be read is named, and symbols still serve") {
  Build("g++", "plain");
  const auto check = [&](const std::string& form, size_t offset, const std::string& bytes,
                         const std::string& problem) {
    Do("objcopy --compress-debug-sections=" + form + " plain app");
    Damage("app", ".debug_info", offset, bytes);
    const Names names = NamesOf("app");
    CHECK_MESSAGE(Contains(names.problems, problem), names.problems);
    CHECK(Contains(names.problems, ".debug_info"));
    CHECK(names.functions == NamesOf("plain").functions);
  };
  check("zstd", 0, "\7", "type 7, is neither zlib nor zstd");
  check("zstd", 24, "damage", "zstd data is damaged");
  check("zlib", 24, "damage", "zlib data is damaged");
  check("zstd", 11, "\x7f", "zstd data would expand to over 64 MiB");
  check("zlib", 15, "\x7f", "zlib data would expand to over 64 MiB");
  check("none", 4, "\11", "version of DWARF");
}

TEST_CASE_FIXTURE(Workshop, ".debug_frame gives the same rows wherever it is kept") {
  Build("g++ -fno-asynchronous-unwind-tables -fno-exceptions", "plain");
  ElfFile plain(File("plain"));
  REQUIRE(plain.FrameRangeAt(SymbolNamed(plain, "Outer").address));
  const auto same = [](unwind_row a, unwind_row b) {
    return a.pc == b.pc && SameRule(a.rule, b.rule);
  };
  for (const std::string form : {"none", "zlib", "zlib-gnu", "zstd"}) {
    Do("objcopy --compress-debug-sections=" + form +
       " plain inside; objcopy --only-keep-debug inside app.debug; "
       "objcopy -S --add-gnu-debuglink=app.debug plain app");
    for (const std::string program : {"inside", "app"}) {
      Symbolizer symbolizer(WorkerPath());
      std::vector<unwind_row> rows;
      symbolizer.ReadUnwindTable(AddPath(symbolizer, File(program)),
                                 [&](const UnwindTable& table) { rows = table.rows; });
      CHECK_MESSAGE(std::ranges::equal(rows, BuildUnwindTable(plain).rows, same), form, program);
    }
  }
}

TEST_CASE_FIXTURE(Workshop, "folded functions list each other, and aliases do not") {
  Symbolizer symbolizer(WorkerPath());
  const auto names_at = [&](const std::string& path, const std::string& symbol) {
    const SourceFrame frame =
        symbolizer.Symbolize(AddPath(symbolizer, path), AddressesOfFunction(path, symbol))[0]
            .back();
    std::set<std::string> names(frame.folded_with.begin(), frame.folded_with.end());
    CHECK(names.insert(frame.function).second);
    return Listed(names);
  };
  Do("g++ -O2 -g -ffunction-sections -fno-ipa-icf -c second_unit.cc names.cc");
  for (const std::string& linker : kFoldingLinkers) {
    Do("g++ -fuse-ld=" + linker + " -Wl,--icf=all second_unit.o names.o -o " + linker);
    CHECK(names_at(File(linker), "Twin") == "OtherTwin(long)\nTwin\n");
    CHECK(names_at(File(linker), "Outer") == "Outer\n");
  }
  for (const std::string name : {"free", "write", "strtol", "puts"}) {
    CHECK(names_at(kLibc, name) == name + "\n");
  }
}

}  // namespace profd::test
