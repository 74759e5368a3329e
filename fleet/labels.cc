#include "fleet/labels.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace profd {

bool IsLabelKey(std::string_view key) {
  return !key.empty() && absl::ascii_isalpha(key.front()) &&
         std::ranges::all_of(key, [](char c) { return c == '_' || absl::ascii_isalnum(c); });
}

std::string_view LabelValue(const Thread& thread, std::string_view key) {
  const auto label = std::ranges::find(thread.labels, key, &Label::key);
  return label == thread.labels.end() ? std::string_view() : label->value;
}

void AddLabels(Profile& profile, const std::map<std::string, std::string>& labels) {
  for (Thread& thread : profile.threads) {
    std::map<std::string, std::string> all = labels;
    all[kProcessLabel] = profile.processes[thread.process].name;
    for (Label& own : thread.labels) all[own.key] = std::move(own.value);
    thread.labels.clear();
    for (const auto& [key, value] : all) {
      if (!value.empty()) thread.labels.push_back({key, value});
    }
  }
}

}  // namespace profd
