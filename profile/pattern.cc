#include "profile/pattern.h"

#include <re2/re2.h>

#include "common/error.h"
#include "profile/text.h"

namespace profd {

Pattern::Pattern(std::string_view option, const std::string& expression)
    : regex_(std::make_shared<RE2>(expression, RE2::Quiet)) {
  if (regex_->ok()) return;
  throw UsageError(Printable(std::string(option) + " needs a regular expression (" +
                             regex_->error() + "): put a backslash before ( [ * + and their kin"));
}

bool Pattern::Matches(std::string_view text) const {
  return text == regex_->pattern() || RE2::PartialMatch({text.data(), text.size()}, *regex_);
}

}  // namespace profd
