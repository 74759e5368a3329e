#include "client/io/output_file.h"

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "common/error.h"
#include "tests/support/files.h"

namespace profd::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("checking a file creates and changes nothing") {
  const TempDir dir;
  CheckWritable(dir.File("new"));
  CHECK(fs::is_empty(dir.path()));
  CheckWritable(dir.Write("old", "kept"));
  CHECK(ReadFile(dir.File("old")) == "kept");
  CHECK_THROWS_AS(CheckWritable(dir.File("missing/new")), Error);
  CHECK_THROWS_AS(CheckWritable(dir.File("old/new")), Error);
  CHECK_THROWS_AS(CheckWritable(dir.path()), Error);
}

TEST_CASE("a replaced file keeps its mode, and a link to it stays a link") {
  const TempDir dir;
  const std::string file = dir.Write("file", "old and long");
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink(file, dir.File("link"));
  WriteOutput(dir.File("link"), "new");
  CHECK(ReadFile(file) == "new");
  CHECK(fs::status(file).permissions() == fs::perms::owner_all);
  CHECK(fs::is_symlink(dir.File("link")));
}

TEST_CASE("a write that fails leaves the old file and no other") {
  const TempDir dir;
  const std::string file = dir.Write("file", "old");
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small = {1 << 20, original.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  CHECK_THROWS_AS(WriteOutput(file, std::string(2 << 20, 'x')), Error);
  setrlimit(RLIMIT_FSIZE, &original);
  CHECK(ReadFile(file) == "old");
  CHECK(std::distance(fs::directory_iterator(dir.path()), {}) == 1);
}

}  // namespace
}  // namespace profd::test
