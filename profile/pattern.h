#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace profd {

// A user's regular expression.
class Pattern {
 public:
  // Throws a UsageError that names `option`.
  Pattern(std::string_view option, const std::string& expression);

  // Whether the expression matches part of the text. It also matches text that equals it, so that a
  // pasted `f(int)` works.
  bool Matches(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace profd
