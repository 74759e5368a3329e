// usage: containers list|vector

#include <list>
#include <string_view>
#include <vector>

#include "tests/support/handshake.h"

template <typename Container>
[[gnu::noinline]] void Fill() {
  Container numbers;
  for (int i = 0; i < 2000; ++i) numbers.push_back(i);
  Keep(&numbers);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (std::string_view(argv[1]) == "list") Fill<std::list<int>>();
  if (std::string_view(argv[1]) == "vector") Fill<std::vector<int>>();
  return 0;
}
