"""A C++ program of very many functions, with long names and DWARF, built in seconds."""

from pathlib import Path

from bench.harness.commands import Command, measure

FUNCTIONS_PER_UNIT = 1000
PLACEHOLDER = b"unit_XXXXX"

UNIT = """
#include <map>
#include <string>
#include <vector>
extern "C" void Spin(int);
namespace unit_XXXXX {
using Index = std::map<std::string, std::vector<std::pair<int, std::wstring>>>;
%s
static void (*const kAll[])(Index*, int) = {%s};
__attribute__((section("units"), used)) static void (*const* list)(Index*, int) = kAll;
}
"""
FUNCTION = """
void HandleOneOfTheManyKindsOfRequest%d(Index*, int rounds) {
  Spin(rounds);
  Spin(rounds + %d);
  Spin(rounds);
}"""
MAIN = """
#include <stdlib.h>
extern void (**__start_units[])(void*, int), (**__stop_units[])(void*, int);
void Spin(int rounds) {
  for (volatile int i = 0; i < rounds / 8; ++i) continue;
  void* volatile block = rounds == 1 ? malloc(8) : NULL;
  free(block);
}
int main(void) {
  for (long unit = 0; unit < __stop_units - __start_units; ++unit) {
    for (int i = 0; i < %d; ++i) __start_units[unit][i](NULL, i %% 10 == 0 ? 1 : 2);
  }
  return 0;
}
"""


def large_program(folder: Path, functions: int) -> Path:
    """It calls every function, and a tenth of them allocate. Its units are renamed copies of one."""
    numbers = range(FUNCTIONS_PER_UNIT)
    (folder / "unit.cc").write_text(UNIT % (
        "".join(FUNCTION % (i, i + 1) for i in numbers),
        ", ".join(f"HandleOneOfTheManyKindsOfRequest{i}" for i in numbers)))
    (folder / "main.c").write_text(MAIN % FUNCTIONS_PER_UNIT)
    measure(Command(["g++", "-O1", "-g", "-c", "-ffunction-sections", folder / "unit.cc",
                     "-o", folder / "unit.o"]))
    unit = (folder / "unit.o").read_bytes()
    copies = [folder / f"unit{i}.o" for i in range(functions // FUNCTIONS_PER_UNIT)]
    for number, copy in enumerate(copies):
        copy.write_bytes(unit.replace(PLACEHOLDER, b"unit_%05d" % number))
    program = folder / "large"
    measure(Command(["gcc", "-O1", "-fuse-ld=lld", "-Wl,-O0", "-rdynamic", "-o", program,
                     folder / "main.c", *copies]))
    for copy in copies:
        copy.unlink()
    return program
