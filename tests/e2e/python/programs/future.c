// It has the symbols of a Python that does not exist yet.

#include "tests/support/handshake.h"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096] = "xdebugpy";
char PyCode_Type[400];

void _PyEval_EvalFrameDefault(void) {}
// Its private copy of mimalloc is no allocator of the process.
void* mi_malloc(unsigned long bytes) { return &PyCode_Type[bytes]; }

__attribute__((noinline)) void PyEval_EvalCode(void) {
  for (int i = 0; i < 100000000; ++i) Keep(0);
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

int main(void) {
  PyEval_EvalCode();
  return 0;
}
