// When preloaded, this makes uname report the kernel that Debian 12 was released with.

#include <string.h>
#include <sys/utsname.h>

int uname(struct utsname* name) {
  memset(name, 0, sizeof(*name));
  strcpy(name->release, "6.1.0-9-amd64");
  strcpy(name->version, "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)");
  return 0;
}
