// Allocates only through the standard library, as many rounds as the argument says.

#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/handshake.h"

namespace catalog {

[[gnu::noinline]] void Label() {
  const std::string text(100, 'x');
  Keep(text.data());
}

[[gnu::noinline]] void Index() {
  std::map<int, int> numbers;
  for (int i = 0; i < 3; ++i) numbers[i] = i;
  Keep(&numbers);
}

[[gnu::noinline]] void Copy(const char* text) {
  char* copy = strdup(text);
  Keep(copy);
  free(copy);
}

[[gnu::noinline]] void Invoke(const std::function<void()>& callback) {
  callback();
  Keep(&callback);
}

}  // namespace catalog

int main(int argc, char** argv) {
  const std::function<void()> callback = [] {
    for (int i = 0; i < 2; ++i) Keep(std::vector<int>(50).data());
  };
  for (int rounds = argc > 1 ? atoi(argv[1]) : 1000; rounds > 0; --rounds) {
    catalog::Label();
    catalog::Index();
    catalog::Copy(argv[0]);
    catalog::Invoke(callback);
  }
}
