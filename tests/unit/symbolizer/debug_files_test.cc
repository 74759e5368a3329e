#include <sys/stat.h>

#include <filesystem>

#include "symbolizer/debug_file_search.h"
#include "tests/unit/symbolizer/helpers.h"

namespace profd::test {
namespace {

// A root that only we may enter, with a stripped program as /bin/app.
class StrippedProgram {
 public:
  explicit StrippedProgram(const std::string& name) : original_(Program(name)) {
    chmod(root_.path().c_str(), 0700);
    RunOk({"objcopy", "--only-keep-debug", original_, Place("/app.debug")});
    RunOk({"objcopy", "--strip-all", "--add-gnu-debuglink=" + Place("/app.debug"), original_,
           Place("/bin/app")});
  }

  // Our name for a path below the root, whose folder then exists.
  std::string Place(const std::string& path) const {
    const std::filesystem::path place = root_.path() + path;
    std::filesystem::create_directories(place.parent_path());
    return place;
  }

  void MoveDebugFile(const std::string& path) const {
    std::filesystem::rename(Place("/app.debug"), Place(path));
  }

  std::string BuildIdPath() const {
    return DebugFilePaths({.build_id = ElfFile(original_).image().BuildId()}, "").at(0);
  }

  bool HasInlinedNames() const {
    Symbolizer symbolizer(WorkerPath());
    const auto file =
        symbolizer.Add(OpenForReading(Place("/bin/app")), "/bin/app", OpenForReading(root_.path()));
    return ChainsOf(symbolizer.Symbolize(file, AddressesOfFunction(original_, "Outer")))
        .contains("Outer;Local(short)");
  }

 private:
  TempDir root_;
  std::string original_;
};

}  // namespace

TEST_CASE("a debug file is found by build ID, below a root that the worker cannot enter") {
  const StrippedProgram program("names");
  CHECK_FALSE(program.HasInlinedNames());
  program.MoveDebugFile(program.BuildIdPath());
  CHECK(program.HasInlinedNames());
}

TEST_CASE("a debug link is followed to each usual place") {
  for (const std::string folder : {"/bin", "/bin/.debug", "/usr/lib/debug/bin"}) {
    INFO(folder);
    const StrippedProgram program("names_no_id");
    program.MoveDebugFile(folder + "/app.debug");
    CHECK(program.HasInlinedNames());
  }
}

TEST_CASE("another build's debug file is refused") {
  for (const std::string name : {"names", "names_no_id"}) {
    const StrippedProgram program(name);
    RunOk({"objcopy", "--only-keep-debug", Program("names_ibt"), program.Place("/bin/app.debug")});
    CHECK_FALSE(program.HasInlinedNames());
  }
}

TEST_CASE("what dwz moved to a shared file is found") {
  const StrippedProgram program("names");
  std::filesystem::copy(program.Place("/app.debug"), program.Place("/twin.debug"));
  const std::string shared = "/usr/lib/debug/.dwz/shared.debug";
  RunOk({"dwz", "-m", program.Place(shared), "-M", shared, program.Place("/app.debug"),
         program.Place("/twin.debug")});
  program.MoveDebugFile(program.BuildIdPath());
  CHECK(program.HasInlinedNames());
  std::filesystem::remove(program.Place(shared));
  CHECK_FALSE(program.HasInlinedNames());
}

TEST_CASE("only regular ELF files within the root are opened") {
  const TempDir dir;
  const UniqueFd root = OpenForReading(dir.path());
  std::filesystem::copy(Program("names"), dir.File("inside"));
  std::filesystem::create_symlink("/inside", dir.File("absolute"));
  std::filesystem::create_symlink(Program("names"), dir.File("outside"));
  REQUIRE(mkfifo(dir.File("fifo").c_str(), 0600) == 0);
  dir.Write("text", std::string(1000, 'x'));

  CHECK(OpenElfBelow(root.get(), "/absolute"));
  CHECK_FALSE(OpenElfBelow(root.get(), "/outside"));
  CHECK_FALSE(OpenElfBelow(root.get(), "/../../../.." + Program("names")));
  CHECK_FALSE(OpenElfBelow(root.get(), "/fifo"));
  CHECK_FALSE(OpenElfBelow(root.get(), "/text"));
  CHECK_FALSE(OpenElfBelow(root.get(), "/"));
}

}  // namespace profd::test
