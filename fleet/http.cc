#include "fleet/http.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <array>
#include <new>

#include "common/error.h"
#include "common/io.h"
#include "fleet/libcurl.h"
#include "profile/limits.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kSilenceSeconds = 300;
constexpr size_t kRefusalBytes = 300;

using Url = std::unique_ptr<CURLU, void (*)(CURLU*)>;

std::string UrlPart(const Url& url, CURLUPart part) {
  char* text = nullptr;
  if (LIBCURL(curl_url_get)(url.get(), part, &text, 0) != CURLUE_OK) return "";
  return std::unique_ptr<char, void (*)(void*)>(text, LIBCURL(curl_free)).get();
}

// If the text is not a URL, all parts of the result are empty.
Url ParseUrl(const std::string& text) {
  Url url(LIBCURL(curl_url)(), LIBCURL(curl_url_cleanup));
  LIBCURL(curl_url_set)(url.get(), CURLUPART_URL, text.c_str(), 0);
  return url;
}

std::string FullUrl(const std::string& base, const HttpRequest& request) {
  const Url url = ParseUrl(std::string(absl::StripSuffix(base, "/")) + request.path);
  for (const auto& [key, value] : request.parameters) {
    LIBCURL(curl_url_set)
    (url.get(), CURLUPART_QUERY, (key + "=" + value).c_str(), CURLU_APPENDQUERY | CURLU_URLENCODE);
  }
  return UrlPart(url, CURLUPART_URL);
}

std::string ReadCredentials(const std::string& path) {
  constexpr const char* kByteOrderMark = "\xef\xbb\xbf";
  const std::optional<std::string> text = TryReadFile(path);
  if (!text) ThrowErrno("cannot read the credentials in " + path);
  std::string line(absl::StripAsciiWhitespace(absl::StripPrefix(*text, kByteOrderMark)));
  if (line.find(':') == std::string::npos || line.find('\n') != std::string::npos) {
    throw Error(path + " must hold one line, USER:PASSWORD");
  }
  return line;
}

size_t ReceiveBody(char* bytes, size_t /*one*/, size_t count, std::string* body) {
  if (body->size() + count > kMaxFileBytes) return 0;
  body->append(bytes, count);
  return count;
}

int IsStopped(const std::stop_token* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return stop->stop_requested() ? 1 : 0;
}

void SetEndpoint(CURL* curl, const Endpoint& endpoint, const std::stop_token& stop) {
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_USERAGENT, "profd/" PROFD_VERSION);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_NOSIGNAL, 1L);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_LOW_SPEED_TIME, kSilenceSeconds);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_NOPROGRESS, 0L);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_XFERINFOFUNCTION, IsStopped);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_XFERINFODATA, &stop);
  if (!endpoint.ca_file.empty()) {
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_CAINFO, endpoint.ca_file.c_str());
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_CAPATH, nullptr);
  }
  if (!endpoint.credentials_file.empty()) {
    LIBCURL(curl_easy_setopt)
    (curl, CURLOPT_USERPWD, ReadCredentials(endpoint.credentials_file).c_str());
  }
}

void SetBody(CURL* curl, curl_mime* form, const HttpRequest& request) {
  const char* bytes = request.body.empty() ? "" : request.body.data();
  if (request.form_file.empty()) {
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(request.body.size()));
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_POSTFIELDS, bytes);
    return;
  }
  curl_mimepart* part = LIBCURL(curl_mime_addpart)(form);
  LIBCURL(curl_mime_name)(part, request.form_file.c_str());
  LIBCURL(curl_mime_filename)(part, request.form_file.c_str());
  LIBCURL(curl_mime_data)(part, bytes, request.body.size());
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_MIMEPOST, form);
}

HttpResponse Perform(CURL* curl, const std::string& url) {
  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> reason{};
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_ERRORBUFFER, reason.data());
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_WRITEFUNCTION, ReceiveBody);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_WRITEDATA, &response.body);
  const CURLcode code = LIBCURL(curl_easy_perform)(curl);
  curl_off_t retry_after = 0;
  LIBCURL(curl_easy_getinfo)(curl, CURLINFO_RESPONSE_CODE, &response.status);
  LIBCURL(curl_easy_getinfo)(curl, CURLINFO_RETRY_AFTER, &retry_after);
  LIBCURL(curl_easy_reset)(curl);
  if (code == CURLE_WRITE_ERROR) throw Error(url + " answers with over 1 GiB; ask for less");
  if (code != CURLE_OK) {
    throw Error("no answer from " + url + " (" +
                Printable(reason[0] != 0 ? reason.data() : LIBCURL(curl_easy_strerror)(code)) +
                "); check the URL and the server");
  }
  response.retry_after = std::chrono::seconds(retry_after);
  return response;
}

CURL* NewCurl() {
  CURL* curl = LIBCURL(curl_easy_init)();
  if (curl == nullptr) throw std::bad_alloc();
  return curl;
}

}  // namespace

void CheckUrl(const std::string& url) {
  const Url parts = ParseUrl(url);
  if (!(UrlPart(parts, CURLUPART_USER) + UrlPart(parts, CURLUPART_PASSWORD)).empty()) {
    throw UsageError("a URL must not hold a user or password; put them in a credentials file");
  }
  if (url.find_first_of("?#") != std::string::npos) {
    throw UsageError("a URL must end with the server's address or path; drop all from ? or # on");
  }
  const std::string scheme = UrlPart(parts, CURLUPART_SCHEME);
  if (scheme == "http" || scheme == "https") return;
  throw UsageError("'" + Printable(url) + "' is not a URL like http://HOST:PORT or https://HOST");
}

std::string DescribeRefusal(const HttpResponse& response) {
  std::string start = response.body.substr(0, kRefusalBytes);
  absl::RemoveExtraAsciiWhitespace(&start);
  return "HTTP " + std::to_string(response.status) + (start.empty() ? "" : ": ") + Printable(start);
}

HttpClient::HttpClient(Endpoint endpoint, std::stop_token stop)
    : endpoint_(std::move(endpoint)),
      stop_(std::move(stop)),
      curl_(NewCurl(), LIBCURL(curl_easy_cleanup)) {
  CheckUrl(endpoint_.url);
}

HttpResponse HttpClient::Post(const HttpRequest& request) {
  CURL* curl = curl_.get();
  SetEndpoint(curl, endpoint_, stop_);
  // Waiting for "100 Continue" would only add a round trip.
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      LIBCURL(curl_slist_append)(nullptr, "Expect:"), LIBCURL(curl_slist_free_all));
  for (const std::string& line : request.headers)
    LIBCURL(curl_slist_append)(headers.get(), line.c_str());
  const std::unique_ptr<curl_mime, void (*)(curl_mime*)> form(LIBCURL(curl_mime_init)(curl),
                                                              LIBCURL(curl_mime_free));
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_URL, FullUrl(endpoint_.url, request).c_str());
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_HTTPHEADER, headers.get());
  SetBody(curl, form.get(), request);
  return Perform(curl, endpoint_.url);
}

}  // namespace profd
