// Burns CPU in functions that the compiler has inlined, overloaded and split. The argument is the
// time for each, in milliseconds. A test finds lines by their `// line:` marks.

#include <cstdlib>

#include "tests/e2e/stacks/programs/spin.h"

long milliseconds;

WHOLE void Overloaded(float /*value*/) {
  Spin(milliseconds);
  Keep(nullptr);
}

WHOLE void Overloaded(int value) {
  Overloaded(static_cast<float>(value));
  Keep(nullptr);
}

namespace shapes {
[[gnu::always_inline]] inline void EndsInCall(long time) {
  Spin(time);  // line: call
}
}  // namespace shapes

WHOLE void Host() {
  shapes::EndsInCall(milliseconds);  // line: inlined
  Keep(nullptr);                     // line: next
}

enum class Kind : char { kFirst };
template <Kind kKind>
struct Foo {
  WHOLE static void Bar() {
    Spin(milliseconds);
    Keep(nullptr);
  }
};

[[gnu::cold]] WHOLE void Rarely() { Keep(nullptr); }

WHOLE void Split(bool rare) {
  if (rare) {
    Rarely();
    Spin(milliseconds);
  }
  Keep(nullptr);
}

[[gnu::noinline]] static void Cloned(long factor, const long* time) {
  Spin(factor * *time);
  Keep(nullptr);
}

int main(int argc, char** argv) {
  milliseconds = argc > 1 ? std::atol(argv[1]) : 50;
  AwaitGo();
  Overloaded(argc);
  Host();
  Foo<Kind::kFirst>::Bar();
  Split(true);
  Cloned(1, &milliseconds);
}
