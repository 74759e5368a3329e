// A small program with something to find. Checksum takes the most processor time and allocates
// nothing; SplitWords calls the allocator for every word; CountWords holds on to memory.

#include <cstdint>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Counts = std::map<std::string, int>;

[[gnu::noinline]] std::string MakeLine(std::minstd_rand& random) {
  std::string line;
  for (int i = 0; i < 20; ++i)
    line += "a-rather-long-word-" + std::to_string(random() % 5000) + " ";
  return line;
}

[[gnu::noinline]] std::vector<std::string> SplitWords(std::string_view line) {
  std::vector<std::string> words;
  for (size_t end = line.find(' '); end != std::string_view::npos; end = line.find(' ')) {
    words.emplace_back(line.substr(0, end));
    line.remove_prefix(end + 1);
  }
  return words;
}

[[gnu::noinline]] void CountWords(const std::vector<std::string>& words, Counts& counts) {
  for (const std::string& word : words) ++counts[word];
}

[[gnu::noinline]] uint64_t Checksum(std::string_view line, uint64_t sum) {
  for (int round = 0; round < 100; ++round) {
    for (const unsigned char byte : line) sum = (sum ^ byte) * 0x100000001b3;
  }
  return sum;
}

}  // namespace

int main() {
  std::minstd_rand random(1);
  Counts counts;
  uint64_t checksum = 0;
  for (int i = 0; i < 10'000; ++i) {
    const std::string line = MakeLine(random);
    CountWords(SplitWords(line), counts);
    checksum = Checksum(line, checksum);
  }
  printf("%zu distinct words, checksum %lx\n", counts.size(), checksum);
}
