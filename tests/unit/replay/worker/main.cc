// The real worker, but for the faults of faults.h. They strike when it opens a file.

#include <libelf.h>
#include <sys/file.h>
#include <unistd.h>

#include "symbolizer/symbolizer.h"
#include "tests/unit/replay/worker/faults.h"

namespace {

using profd::test::Fault;

bool HasFault(int fd, Fault fault) {
  struct stat status {};
  return fstat(fd, &status) == 0 && (status.st_mode & static_cast<mode_t>(fault)) != 0;
}

}  // namespace

extern "C" Elf* __real_elf_begin(int fd, Elf_Cmd command, Elf* archive);

extern "C" Elf* __wrap_elf_begin(int fd, Elf_Cmd command, Elf* archive) {
  if (HasFault(fd, Fault::kCrash)) _exit(1);
  if (HasFault(fd, Fault::kStall)) {
    flock(fd, LOCK_SH);
    while (HasFault(fd, Fault::kStall)) usleep(1000);
    flock(fd, LOCK_UN);
  }
  return __real_elf_begin(fd, command, archive);
}

int main(int argc, char** argv) {
  profd::RunWorkerIfAsked(argc, argv);
  return 2;
}
