#pragma once

// ClickHouse's RowBinary format. Numbers are stored as in memory, and strings and arrays follow
// their length. It needs no escaping, so a function's name can never be read as SQL.

#include <algorithm>
#include <cstring>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/error.h"

namespace profd {

template <typename T>
void AppendField(std::string& row, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    row.append(reinterpret_cast<const char*>(&value), sizeof(value));
  } else {
    protozero::write_varint(std::back_inserter(row), value.size());
    if constexpr (std::is_arithmetic_v<typename T::value_type>) {
      row.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(value[0]));
    } else {
      for (const auto& item : value) AppendField(row, item);
    }
  }
}

template <typename... T>
void AppendFields(std::string& row, const T&... values) {
  (AppendField(row, values), ...);
}

// Throws an Error if the bytes end within a field.
class RowReader {
 public:
  explicit RowReader(std::string bytes) : bytes_(std::move(bytes)) {}

  bool More() const { return position_ < bytes_.size(); }

  template <typename T>
  T Read() {
    T value{};
    if constexpr (std::is_arithmetic_v<T>) {
      Require(sizeof(value) <= bytes_.size() - position_);
      std::memcpy(&value, &bytes_[position_], sizeof(value));
      position_ += sizeof(value);
    } else {
      for (uint64_t left = ReadLength(); left > 0; --left) {
        value.push_back(Read<typename T::value_type>());
      }
    }
    return value;
  }

  template <typename... T>
  void Into(T&... values) {
    ((values = Read<T>()), ...);
  }

  static void Require(bool holds) {
    if (!holds) throw Error("the server's answer makes no sense; is it ClickHouse's HTTP port?");
  }

 private:
  uint64_t ReadLength() {
    const char* at = bytes_.data() + position_;
    try {
      const uint64_t length = protozero::decode_varint(&at, bytes_.data() + bytes_.size());
      position_ = at - bytes_.data();
      return length;
    } catch (const protozero::exception&) {
      Require(false);
      return 0;
    }
  }

  std::string bytes_;
  size_t position_ = 0;
};

}  // namespace profd
