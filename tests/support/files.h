#pragma once

#include <string>
#include <string_view>

namespace profd::test {

// A new directory that every user may enter, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string File(std::string_view name) const;
  // Returns the new file's path.
  std::string Write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

// Throws if the file cannot be read.
std::string ReadFile(const std::string& path);

std::string SourcePath(std::string_view relative);
// In the build that made this suite, or the one that PROFD_BUILD_UNDER_TEST names.
std::string BuildPath(std::string_view relative);
std::string ProfdPath();
std::string ProfctlPath();
// What this suite's profd_program(name) built.
std::string Program(std::string_view name);

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace profd::test
