// A heap whose peak, leaks, temporaries and sizes are known.

#include <pwd.h>

#include <cstdio>
#include <cstdlib>

#include "site.h"

extern "C" {

void* pool_get(size_t size);

SITE void Leak() {
  for (int i = 0; i < 5; ++i) Keep(malloc(1000));
}

SITE void Churn() {
  for (int i = 0; i < 3000; ++i) free(Kept(malloc(8)));
}

SITE void Spike() {
  void* first = Kept(malloc(300000));
  void* second = Kept(malloc(200000));
  free(first);
  free(second);
}

SITE void AfterPeak() { Keep(malloc(400000)); }

SITE void Parse() {
  for (int i = 0; i < 700; ++i) free(Kept(pool_get(100)));
}

SITE void Render() {
  for (int i = 0; i < 300; ++i) free(Kept(pool_get(100)));
}
}

int main() {
  // The C library keeps a buffer for this, and the C++ library a pool for exceptions.
  std::puts("started");
  Keep(getpwuid(0));  // And its tables of name services.
  Leak();
  Churn();
  Spike();
  AfterPeak();
  Parse();
  Render();
  delete static_cast<int*>(Kept(new int));
}
