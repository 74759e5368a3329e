#include "interpreters/cpython/line_table.h"

#include <sstream>

#include "tests/e2e/python/python.h"
#include "tests/support/hex.h"

namespace profd::test {
namespace {

TEST_CASE("every instruction of three modules has the line that Python gives it") {
  std::istringstream codes(Child(Script("line_tables")).Wait().out);
  int compared = 0;
  int wrong = 0;
  for (std::string code; std::getline(codes, code);) {
    std::istringstream fields(code);
    uint32_t first_line = 0;
    std::string hex;
    fields >> first_line >> hex;
    const std::string table = FromHex(hex.substr(1));
    uint32_t line = 0;
    for (uint32_t instruction = 0; fields >> line; ++instruction) {
      if (line == 0) continue;
      ++compared;
      if (cpython::LineOfInstruction(PythonMinor(), table, first_line, instruction) != line)
        ++wrong;
    }
  }
  CHECK(compared > 10'000);
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace profd::test
