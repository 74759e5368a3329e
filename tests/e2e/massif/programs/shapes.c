// usage: shapes list|vector|chains|mixed

#include <stdlib.h>
#include <string.h>

#include "tests/support/handshake.h"

#define OWN_FRAME __attribute__((noinline, noclone))

enum { kNumbers = 2000 };

struct Node {
  struct Node* next;
  int number;
};

OWN_FRAME static void List(void) {
  struct Node* head = NULL;
  for (int i = 0; i < kNumbers; ++i) {
    struct Node* node = malloc(sizeof *node);
    *node = (struct Node){head, i};
    head = node;
  }
  while (head) {
    struct Node* next = head->next;
    free(head);
    head = next;
  }
}

OWN_FRAME static void Vector(void) {
  int* numbers = NULL;
  for (int i = 0, capacity = 0; i < kNumbers; ++i) {
    if (i == capacity) {
      capacity = capacity ? capacity * 2 : 1;
      numbers = realloc(numbers, capacity * sizeof *numbers);
    }
    numbers[i] = i;
  }
  numbers = realloc(numbers, kNumbers * sizeof *numbers);
  Keep(numbers);
  free(numbers);
}

OWN_FRAME static void* WrapInner(size_t size) { return malloc(size); }
OWN_FRAME static void* WrapOuter(size_t size) { return WrapInner(size); }

// It does its own realloc: if another function moves an ignored block, massif counts the block in
// detailed snapshots but not in the others.
OWN_FRAME static void* Cache(void* old, size_t size) {
  return old ? realloc(old, size) : WrapOuter(size);
}

OWN_FRAME static void* Descend(int depth, size_t size) {
  return depth == 0 ? WrapOuter(size) : Descend(depth - 1, size);
}

OWN_FRAME static void Chains(void) {
  void* blocks[20];
  for (int i = 0; i < 20; ++i) {
    blocks[i] = Descend(i * 2, 400 + i);
    void* cached = Cache(NULL, 1000);
    if (i % 2) cached = Cache(cached, 3000);
    if (i % 3 == 0) free(cached);
  }
  for (int i = 0; i < 20; i += 2) free(blocks[i]);
}

// Waves of growing height. All sizes round up to 48, so that massif's allocator reuses holes whole
// and its padding depends on the size alone.
OWN_FRAME static void Mixed(void) {
  static void* blocks[400];
  for (int wave = 1; wave <= 10; ++wave) {
    for (int i = 0; i < wave * 40; ++i) blocks[i] = i % 3 ? malloc(i % 16 + 33) : calloc(5, 8);
    for (int i = 0; i < wave * 40; ++i) free(blocks[i]);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strcmp(argv[1], "list") == 0) List();
  if (strcmp(argv[1], "vector") == 0) Vector();
  if (strcmp(argv[1], "chains") == 0) Chains();
  if (strcmp(argv[1], "mixed") == 0) Mixed();
  return 0;
}
