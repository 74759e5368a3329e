#pragma once

#include <string_view>

namespace profd {

// Pieces of a demangled name such as `int ns::Box<T>::get(long) const`.
struct FunctionName {
  std::string_view qualified;  // ns::Box<T>::get
  std::string_view scope;      // ns::Box<T>; empty if there is none.
  std::string_view signature;  // ns::Box<T>::get(long) const
};

// Takes C, C++, Rust and Go names, and is safe on any text.
FunctionName SplitFunctionName(std::string_view name);

}  // namespace profd
