#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <exception>
#include <new>

#include "client/commands/commands.h"
#include "client/io/terminal.h"
#include "common/error.h"
#include "common/unique_fd.h"

namespace {

// Fills any closed standard stream with /dev/null, so that no descriptor of ours takes its number.
// The filler is close-on-exec, so a profiled command still finds the stream closed.
void ReserveStandardStreams() {
  while (true) {
    profd::UniqueFd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    if (!null || null.get() > STDERR_FILENO) return;
    null.Release();
  }
}

}  // namespace

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// A report reads a few large arrays at random, and on small pages much of its time goes to TLB
// misses and page faults. Many hosts give huge pages only to those who ask.
[[gnu::noinline]] void* operator new(size_t size) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* block = nullptr;
  if (size < kHugePage) {
    block = malloc(size);
  } else if (posix_memalign(&block, kHugePage, size) == 0) {
    madvise(block, size, MADV_HUGEPAGE);
  }
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
[[gnu::noinline]] void operator delete(void* block) noexcept { free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t /*size*/) noexcept { free(block); }
#endif

int main(int argc, char** argv) {
  try {
    ReserveStandardStreams();
    const profd::Invocation invocation = profd::ParseCommandLine({argv + 1, argv + argc});
    if (invocation.command != nullptr) return invocation.command(invocation);
    profd::Print(STDOUT_FILENO, invocation.help);
    return 0;
  } catch (const profd::UsageError& error) {
    profd::Tell(error.what());
    return 2;
  } catch (const std::exception& error) {
    profd::Tell(error.what());
    return 1;
  }
}
