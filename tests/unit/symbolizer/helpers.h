#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "symbolizer/elf_file.h"
#include "symbolizer/symbolizer.h"
#include "tests/support/child.h"
#include "tests/support/files.h"

namespace profd::test {

#ifdef __aarch64__
inline constexpr const char* kLibc = "/usr/lib/aarch64-linux-gnu/libc.so.6";
inline constexpr const char* kLibstdcxx = "/usr/lib/aarch64-linux-gnu/libstdc++.so.6";
inline constexpr const char* kVdsoClock = "__kernel_clock_gettime";
inline constexpr const char* kVdsoClockName = kVdsoClock;
inline constexpr size_t kVdsoRowsAbove = 5;
// Here gold leaves the tests' twin functions apart.
inline const Args kFoldingLinkers = {"lld"};
#else
inline constexpr const char* kLibc = "/usr/lib/x86_64-linux-gnu/libc.so.6";
inline constexpr const char* kLibstdcxx = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6";
inline constexpr const char* kVdsoClock = "__vdso_clock_gettime";
inline constexpr const char* kVdsoClockName = "clock_gettime";
inline constexpr size_t kVdsoRowsAbove = 10;
inline const Args kFoldingLinkers = {"gold", "lld"};
#endif

// Its unwind table takes more than one piece.
inline constexpr const char* kLargeProgram = "/usr/bin/python3";

inline std::string WorkerPath() { return BuildPath("tests/symbolizer_test_worker"); }

inline UniqueFd OpenForReading(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  REQUIRE_MESSAGE(fd, path);
  return fd;
}

inline Symbolizer::Handle AddPath(Symbolizer& symbolizer, const std::string& path) {
  return symbolizer.Add(OpenForReading(path), path);
}

inline FunctionSymbol SymbolNamed(ElfFile& file, const std::string& name) {
  const auto& symbols = file.Functions();
  const auto found =
      std::find_if(symbols.begin(), symbols.end(),
                   [&](const FunctionSymbol& symbol) { return symbol.name == name; });
  REQUIRE_MESSAGE(found != symbols.end(), name);
  return *found;
}

inline std::vector<uint64_t> AddressesFrom(uint64_t start, uint64_t count) {
  std::vector<uint64_t> addresses(count);
  std::iota(addresses.begin(), addresses.end(), start);
  return addresses;
}

inline std::vector<uint64_t> AddressesOfFunction(const std::string& path, const std::string& name) {
  ElfFile file(path);
  const FunctionSymbol symbol = SymbolNamed(file, name);
  return AddressesFrom(symbol.address, symbol.size);
}

inline std::vector<uint64_t> AddressesOfSection(const std::string& path, const std::string& name) {
  const ElfFile file(path);
  const ElfSection* section = file.image().FindSection(name);
  REQUIRE_MESSAGE(section, name);
  return AddressesFrom(section->header.sh_addr, section->header.sh_size);
}

// Each answer as "outer;inlined;...".
inline std::set<std::string> ChainsOf(const std::vector<SourceFrames>& answers) {
  std::set<std::string> chains;
  for (const SourceFrames& frames : answers) {
    std::string chain = frames.back().function;
    for (size_t i = frames.size() - 1; i-- > 0;) chain += ";" + frames[i].function;
    chains.insert(chain);
  }
  return chains;
}

inline std::string Listed(const std::set<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

}  // namespace profd::test
