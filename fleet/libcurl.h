#pragma once

// libcurl is loaded when it is first called. Linked, it and the thirty libraries that it needs
// would add 20 ms and 5 MB to every command and every symbol worker.

#include <curl/curl.h>

// LIBCURL(curl_easy_init)(). Throws an Error if the library is not installed.
#define LIBCURL(function) reinterpret_cast<decltype(&::function)>(::profd::FindInLibcurl(#function))

namespace profd {

void* FindInLibcurl(const char* function);

}  // namespace profd
