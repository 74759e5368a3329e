#include "profile/function_name.h"

#include <algorithm>
#include <cctype>

namespace profd {
namespace {

constexpr std::string_view kOperatorKeyword = "operator";

bool IsIdentifierChar(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool IsOperatorAt(std::string_view name, size_t at) {
  const size_t end = at + kOperatorKeyword.size();
  return name.substr(at).starts_with(kOperatorKeyword) && end < name.size() &&
         !IsIdentifierChar(name[end]) && (at == 0 || !IsIdentifierChar(name[at - 1]));
}

// An operator's name may contain unpaired brackets. It ends where its parameters begin.
size_t EndOfOperator(std::string_view name, size_t at) {
  at += kOperatorKeyword.size();
  if (name.substr(at).starts_with("()")) at += 2;
  return std::min(name.find('(', at), name.size());
}

}  // namespace

FunctionName SplitFunctionName(std::string_view name) {
  size_t begin = 0;
  size_t scope_end = 0;
  size_t end = name.size();
  size_t depth = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    const std::string_view rest = name.substr(i);
    if (depth == 0 && IsOperatorAt(name, i)) {
      i = EndOfOperator(name, i) - 1;
    } else if (rest.starts_with("->")) {
      ++i;
    } else if (c == '(' || c == '<' || c == '[' || c == '{') {
      if (depth++ == 0 && c == '(' && i > begin && end == name.size()) end = i;
    } else if (c == ')' || c == '>' || c == ']' || c == '}') {
      depth -= depth > 0 ? 1 : 0;
    } else if (depth == 0 &&
               (rest.starts_with("::") || (c == '.' && i > 0 && name[i - 1] == ')'))) {
      // Any parentheses so far belong to the scope: a lambda's enclosing function, or a Go
      // receiver.
      scope_end = i;
      end = name.size();
    } else if (depth == 0 && c == ' ' && end == name.size()) {
      begin = i + 1;
    }
  }
  return {.qualified = name.substr(begin, end - begin),
          .scope = name.substr(begin, std::max(scope_end, begin) - begin),
          .signature = name.substr(begin)};
}

}  // namespace profd
