#pragma once

// libcurl is loaded on its first use. Linking it and its thirty dependencies would add 20 ms and 5
// MB to every command and every symbol worker.

#include <curl/curl.h>

// LIBCURL(curl_easy_init)(). Throws an Error if the library is not installed.
#define LIBCURL(function) reinterpret_cast<decltype(&::function)>(::profd::FindInLibcurl(#function))

namespace profd {

void* FindInLibcurl(const char* function);

}  // namespace profd
