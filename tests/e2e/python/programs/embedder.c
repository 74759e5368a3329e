// Runs Python from libpython. Using the type's variable gives the executable its own copy of that.

#include "tests/support/handshake.h"

// NOLINTBEGIN(readability-identifier-naming)
int Py_BytesMain(int count, char** arguments);
extern char PyCode_Type[];
// NOLINTEND(readability-identifier-naming)

__attribute__((noinline)) static int RunHostedScript(int count, char** arguments) {
  const int status = Py_BytesMain(count, arguments);
  Keep(PyCode_Type);
  return status;
}

int main(int count, char** arguments) { return RunHostedScript(count, arguments) != 0; }
