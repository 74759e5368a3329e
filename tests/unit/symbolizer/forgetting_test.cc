// The worker keeps its memory small by working in pieces and by forgetting. Neither may show.

#include <doctest/doctest.h>

#include <random>

#include "symbolizer/symbol_table.h"
#include "symbolizer/worker/served_file.h"
#include "tests/unit/symbolizer/helpers.h"

namespace profd::test {
namespace {

std::vector<uint64_t> SomeShuffledAddresses(ElfFile& file) {
  std::vector<uint64_t> addresses;
  for (const FunctionSymbol& symbol : file.Functions()) {
    addresses.insert(addresses.end(), {symbol.address, symbol.address + symbol.size / 2});
  }
  std::ranges::shuffle(addresses, std::mt19937(1));
  return addresses;
}

}  // namespace

TEST_CASE("rows taken in pieces of any size are those of the whole table") {
  std::mt19937 random(1);
  for (const std::string& path : {Program("rules_static"), Program("names_clang")}) {
    ElfFile file(path);
    const UnwindTable whole = BuildUnwindTable(file);
    UnwindRows rows(file);
    UnwindTable joined;
    for (size_t wanted = 0; rows.taken() == wanted;) {
      const size_t count = 1 + random() % 20;
      const UnwindTable piece = rows.Take(count);
      wanted += count;
      joined.base = piece.base;
      joined.rows.insert(joined.rows.end(), piece.rows.begin(), piece.rows.end());
    }
    CHECK((wire::Encode(joined) == wire::Encode(whole)));
  }
}

TEST_CASE("a fresh worker goes on from the middle of a table") {
  ServedFile first(OpenForReading(kLargeProgram), kLargeProgram);
  ServedFile second(OpenForReading(kLargeProgram), kLargeProgram);
  const UnwindTable start = first.UnwindTableFrom(0);
  const UnwindTable rest = first.UnwindTableFrom(kRowsPerPiece);
  REQUIRE(rest.rows.size() > 1000);
  CHECK((wire::Encode(second.UnwindTableFrom(kRowsPerPiece)) == wire::Encode(rest)));
  CHECK((wire::Encode(second.UnwindTableFrom(0)) == wire::Encode(start)));
}

TEST_CASE("names are the same after their indexes were forgotten") {
  const std::string path = Program("names_dwarf4");
  ServedFile file(OpenForReading(path), path);
  const std::vector<uint64_t> addresses = SomeShuffledAddresses(file.elf());
  const std::vector<SourceFrames> names = file.names().Symbolize(addresses);
  REQUIRE(ChainsOf(names).size() > 5);
  file.ForgetIndexes();
  CHECK((wire::Encode(file.names().Symbolize(addresses)) == wire::Encode(names)));
  SourceNames forgetful(file.elf(), file.elf().image(), nullptr, /*max_heap_bytes=*/0);
  CHECK((wire::Encode(forgetful.Symbolize(addresses)) == wire::Encode(names)));
}

TEST_CASE("every symbol is read once, though its table of names takes several passes") {
  constexpr size_t kFunctions = 400;
  const std::string padding(50'000, 'x');
  std::string source = ".text\n";
  for (size_t i = 0; i < kFunctions; ++i) {
    const std::string name = padding + std::to_string(i);
    source += ".globl " + name + "\n.type " + name + ", @function\n" + name + ": ret\n";
  }
  const TempDir directory;
  const std::string library = directory.File("long_names.so");
  RunOk({"clang", "-shared", "-nostdlib", "-fuse-ld=lld", "-o", library,
         directory.Write("long_names.s", source)});
  ElfFile file(library);
  REQUIRE(file.Functions().size() == kFunctions);
  size_t right = 0;
  for (size_t i = 0; i < kFunctions; ++i) {
    const FunctionSymbol& symbol = file.Functions()[i];
    right += symbol.exported && symbol.name == padding + std::to_string(i) ? 1 : 0;
  }
  CHECK(right == kFunctions);
  const auto ends_in_zero = [](const FunctionSymbol& symbol) { return symbol.name.ends_with('0'); };
  CHECK(FunctionsWhere(file, ends_in_zero).size() == kFunctions / 10);
}

}  // namespace profd::test
