#include "symbolizer/symbolizer.h"

int main(int argc, char** argv) {
  profd::RunWorkerIfAsked(argc, argv);
  return 2;
}
