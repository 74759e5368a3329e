// Functions of each kind that is hard to name. A test finds lines by their `// line:` marks.

#include <unistd.h>

volatile long sink;

namespace shapes {

struct Box {
  [[gnu::always_inline]] long Area(const char* unit) const {
    sink = *unit;  // line: area
    return width * sink;
  }
  long width;
};

namespace {

[[gnu::always_inline]] inline void Hidden(const Box& box, unsigned long count, void (*done)(int)) {
  sink = box.Area("m") + static_cast<long>(count);  // line: hidden
  if (done) done(0);
}

}  // namespace
}  // namespace shapes

[[gnu::always_inline]] static inline void Local(short value) {
  sink = value;
  sink = getppid();
}

extern "C" [[gnu::noinline]] void Outer(const shapes::Box& box) {  // line: declaration
  shapes::Hidden(box, 3, nullptr);                                 // line: outer
  Local(7);
}

// Taking its address gives it an out-of-line copy too.
[[gnu::always_inline]] static inline void Both(const long* value) { sink = sink + *value; }
void (*volatile both_pointer)(const long*) = Both;

[[gnu::noinline]] void Overloaded(float value) { sink = static_cast<long>(value); }
[[gnu::noinline]] void Overloaded(int value) {
  Overloaded(static_cast<float>(value));
  const long wide = value;
  Both(&wide);
}

enum class Kind : char { kFirst };
template <Kind kKind>
[[gnu::noinline]] long Templated(long value) {
  return value * sink;
}

[[gnu::cold, gnu::noinline]] void Complain() { sink = getpid(); }

extern "C" [[gnu::noinline]] void Split(long value) {
  if (value == 42) {
    Complain();
    sink = value * sink;
    Complain();
  }
  sink = value;
}

int main(int argc, char** /*argv*/) {
  Outer({argc});
  Overloaded(argc);
  Split(Templated<Kind::kFirst>(argc));
}
