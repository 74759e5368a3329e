#include "client/report/distinct_names.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string_view>

#include "client/report/fit.h"

namespace profd {
namespace {

constexpr size_t kWidestWord = 14;

bool IsInWord(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '.' || c == '#' || byte >= 0x80;
}

// The word at or after `at`, without its namespaces.
std::string_view WordAt(std::string_view name, size_t at) {
  while (at > 0 && IsInWord(name[at - 1])) --at;
  for (name.remove_prefix(at); !name.empty(); name.remove_prefix(1)) {
    const auto size = static_cast<size_t>(std::ranges::find_if_not(name, IsInWord) - name.begin());
    if (size > 0 && !name.substr(size).starts_with("::")) return name.substr(0, size);
    name.remove_prefix(size);
  }
  return {};
}

}  // namespace

std::vector<std::string> TellApart(const std::vector<std::string>& names) {
  size_t shared = names.front().size();
  for (const std::string& name : names) {
    shared =
        std::min<size_t>(shared, std::ranges::mismatch(name, names.front()).in1 - name.begin());
  }
  std::vector<std::string> words;
  std::map<std::string, int> uses;
  for (const std::string& name : names) {
    std::string& word = words.emplace_back(CutEnd(WordAt(name, shared), kWidestWord));
    if (const int use = ++uses[word]; use > 1 || word.empty()) {
      word += (word.empty() ? "#" : " #") + std::to_string(use);
    }
  }
  return words;
}

}  // namespace profd
