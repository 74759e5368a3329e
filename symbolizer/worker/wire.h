#pragma once

// The encoding of values between the symbolizer and its worker. Both ends are one program, so it
// has no version. Decoding trusts nothing, and throws an Error on malformed input.

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "common/error.h"

namespace profd::wire {

// Specialized for each struct, with a `static auto Of(auto&)` that ties its members.
template <typename T>
struct Fields;

// Values that are valid with any bits, and are copied as they are.
template <typename T>
inline constexpr bool kIsPlain =
    (std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>;

template <typename T>
concept List = requires(T list) {
  list.resize(0);
};

template <typename T>
void Put(std::string& out, const T& value) {
  if constexpr (kIsPlain<T> || std::is_same_v<T, bool>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (List<T>) {
    using Item = typename T::value_type;
    Put(out, static_cast<uint32_t>(value.size()));
    if constexpr (kIsPlain<Item>) {
      out.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(Item));
    } else {
      for (const Item& item : value) Put(out, item);
    }
  } else {
    std::apply([&](const auto&... field) { (Put(out, field), ...); }, Fields<T>::Of(value));
  }
}

inline std::string_view TakeBytes(std::string_view& in, size_t count) {
  if (count > in.size()) throw Error("the symbol worker sent a malformed message");
  const std::string_view taken = in.substr(0, count);
  in.remove_prefix(count);
  return taken;
}

template <typename T>
T Take(std::string_view& in) {
  T value{};
  if constexpr (std::is_same_v<T, bool>) {
    value = Take<uint8_t>(in) != 0;
  } else if constexpr (kIsPlain<T>) {
    std::memcpy(&value, TakeBytes(in, sizeof value).data(), sizeof value);
  } else if constexpr (List<T>) {
    using Item = typename T::value_type;
    const size_t count = Take<uint32_t>(in);
    if constexpr (kIsPlain<Item>) {
      const std::string_view bytes = TakeBytes(in, count * sizeof(Item));
      value.resize(count);
      if (count > 0) std::memcpy(value.data(), bytes.data(), bytes.size());
    } else {
      for (size_t i = 0; i < count; ++i) value.push_back(Take<Item>(in));
    }
  } else {
    std::apply([&](auto&... field) { ((field = Take<std::decay_t<decltype(field)>>(in)), ...); },
               Fields<T>::Of(value));
  }
  return value;
}

template <typename... T>
std::string Encode(const T&... values) {
  std::string out;
  (Put(out, values), ...);
  return out;
}

template <typename T>
T Decode(std::string_view in) {
  return Take<T>(in);
}

}  // namespace profd::wire
