#include "fleet/libcurl.h"

#include <dlfcn.h>

#include "common/error.h"

namespace profd {
namespace {

void* FindInLibrary(void* library, const char* function) {
  void* found = library != nullptr ? dlsym(library, function) : nullptr;
  if (found == nullptr) throw Error("libcurl.so.4 is missing or too old; install libcurl4");
  return found;
}

void* LoadLibcurl() {
  void* library = dlopen("libcurl.so.4", RTLD_NOW);
  reinterpret_cast<decltype(&curl_global_init)>(FindInLibrary(library, "curl_global_init"))(
      CURL_GLOBAL_DEFAULT);
  return library;
}

}  // namespace

void* FindInLibcurl(const char* function) {
  static void* const kLibrary = LoadLibcurl();
  return FindInLibrary(kLibrary, function);
}

}  // namespace profd
