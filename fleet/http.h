#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace profd {

// A server's address and the credentials for it.
struct Endpoint {
  std::string url;
  std::string credentials_file;  // One line, USER:PASSWORD. Read for each request.
  std::string ca_file;           // In place of the system's certificates.

  bool operator==(const Endpoint&) const = default;
};

// Throws a UsageError unless it is an http or https URL with no password or query in it.
void CheckUrl(const std::string& url);

struct HttpRequest {
  std::string path;  // Below the endpoint's URL.
  std::vector<std::pair<std::string, std::string>> parameters;
  std::vector<std::string> headers;
  std::string_view body;
  std::string form_file;  // If not empty, the body goes as a form's file of this name.
};

struct HttpResponse {
  long status = 0;
  std::string body;
  std::chrono::seconds retry_after{0};
};

// "HTTP 503: " and the start of the body, as one line.
std::string DescribeRefusal(const HttpResponse& response);

// Keeps its connection between requests, and follows no redirects. For one thread.
class HttpClient {
 public:
  // A stop request ends any HTTP request within a second.
  explicit HttpClient(Endpoint endpoint, std::stop_token stop = {});

  // Throws an Error unless a complete response arrives.
  HttpResponse Post(const HttpRequest& request);

  const std::string& url() const { return endpoint_.url; }

 private:
  Endpoint endpoint_;
  std::stop_token stop_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace profd
