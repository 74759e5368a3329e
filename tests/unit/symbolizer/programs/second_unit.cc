// Linked before names.cc, so that the other unit's share of each DWARF section is not the first.

extern volatile long sink;

[[gnu::always_inline]] static inline long Scale(long value) {
  for (long i = 0; i < value; i++) {
    if (sink == 7) __builtin_trap();
    sink = sink * value;
  }
  return sink;
}

extern "C" long Twin(long value) { return Scale(value) + 1; }
long OtherTwin(long value) { return Scale(value) + 1; }
