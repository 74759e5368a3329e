// Allocates as a recursive-descent parser does, on random expressions that nest 20 deep. Its stacks
// are deep and seldom repeat. Usage: parser NODES

#include <stdlib.h>

#include "tests/support/handshake.h"

#define FUNCTION __attribute__((noinline, optimize("no-optimize-sibling-calls")))

static long nodes;

FUNCTION void MakeNode(void) {
  void* node = malloc(24);
  Keep(node);
  free(node);
  nodes++;
}

void Expression(int depth);

FUNCTION void Atom(int depth) {
  if (depth > 0 && rand() % 5 == 0) {
    Atom(depth - 1);
  } else if (depth > 0) {
    Expression(depth - 1);
  }
  MakeNode();
}

FUNCTION void Term(int depth) {
  const int left_is_deep = rand() % 2;
  Atom(left_is_deep ? depth : 0);
  if (!left_is_deep) Atom(depth);
  MakeNode();
}

FUNCTION void Expression(int depth) {
  const int left_is_deep = rand() % 2;
  Term(left_is_deep ? depth : 0);
  if (!left_is_deep) Term(depth);
  MakeNode();
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  while (nodes < atol(argv[1])) Expression(20);
  return 0;
}
