#include <stdlib.h>

#include "site.h"

SITE void* xmalloc(size_t size) { return Kept(malloc(size)); }
SITE void* pool_get(size_t size) { return Kept(xmalloc(size)); }
