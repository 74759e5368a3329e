#include "daemon/base/spooled_bytes.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <random>

#include "tests/support/files.h"

namespace profd::test {

TEST_CASE("spooled bytes come back whole, from a file or from memory, and a loan outlives them") {
  const TempDir directory;
  const auto is_in_file = [&] { return Contains(ReadFile("/proc/self/maps"), directory.path()); };
  std::mt19937 random(1);
  for (const size_t size : {0, 100, 1'000'003}) {
    std::string bytes(size, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    for (const std::string& place : {directory.path(), directory.File("absent"), std::string()}) {
      std::shared_ptr<const std::string_view> loan;
      {
        const SpooledBytes spooled(bytes, {place});
        CHECK(spooled.size() == size);
        CHECK((*spooled.Lend() == bytes));
        loan = spooled.Lend();
      }
      CHECK((*loan == bytes));
      CHECK(is_in_file() == (size > 100 && place == directory.path()));
      CHECK(std::filesystem::is_empty(directory.path()));
      loan.reset();
      CHECK_FALSE(is_in_file());
    }
  }
}

}  // namespace profd::test
