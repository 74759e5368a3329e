#include "tests/support/files.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "common/error.h"
#include "common/io.h"

namespace profd::test {

// Not under TMPDIR: a socket's path must be short.
TempDir::TempDir() : path_("/tmp/profd-test-XXXXXX") {
  if (!mkdtemp(path_.data())) ThrowErrno("cannot make a temporary directory");
  chmod(path_.c_str(), 0755);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::File(std::string_view name) const { return path_ + "/" + std::string(name); }

std::string TempDir::Write(std::string_view name, std::string_view content) const {
  std::string path = File(name);
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  if (!(std::ofstream(path) << content << std::flush)) ThrowErrno("cannot write " + path);
  return path;
}

std::string ReadFile(const std::string& path) {
  auto content = TryReadFile(path);
  if (!content) ThrowErrno("cannot read " + path);
  return std::move(*content);
}

std::string SourcePath(std::string_view relative) {
  return PROFD_SOURCE_DIR "/" + std::string(relative);
}

std::string BuildPath(std::string_view relative) {
  const char* other = getenv("PROFD_BUILD_UNDER_TEST");
  return std::filesystem::path(other ? other : PROFD_BUILD_DIR) / relative;
}

std::string ProfdPath() { return BuildPath("bin/profd"); }
std::string ProfctlPath() { return BuildPath("bin/profctl"); }

std::string Program(std::string_view name) {
  return std::filesystem::path(PROFD_PROGRAMS_DIR) / program_invocation_short_name / name;
}

}  // namespace profd::test
