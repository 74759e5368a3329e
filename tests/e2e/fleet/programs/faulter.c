// Takes a hundred page faults every 10 ms, for ever.

#include <sys/mman.h>
#include <unistd.h>

__attribute__((noipa)) static void Touch(volatile char* pages, long page_bytes) {
  for (long i = 0; i < 100; ++i) pages[i * page_bytes] = 1;
}

int main(void) {
  const long page_bytes = sysconf(_SC_PAGESIZE);
  for (;;) {
    char* pages =
        mmap(NULL, 100 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Touch(pages, page_bytes);
    munmap(pages, 100 * page_bytes);
    usleep(10000);
  }
}
