// Runs Python from libpython. Using the type's variable gives the executable its own copy of that.

#include <Python.h>

#include "tests/support/handshake.h"

__attribute__((noinline)) static int RunHostedScript(int count, char** arguments) {
  const int status = Py_BytesMain(count, arguments);
  Keep(&PyCode_Type);
  return status;
}

int main(int count, char** arguments) { return RunHostedScript(count, arguments) != 0; }
